/* What lies in a SavedModel's folder. */
#ifndef GRAPHOPT_FORMATS_CONTAINER_FOLDER_H
#define GRAPHOPT_FORMATS_CONTAINER_FOLDER_H

#include "formats/container.h"

typedef enum PartFate { PART_REPLACED, PART_COPIED, PART_COPIED_UNLESS_FROZEN } PartFate;

typedef struct Part {
    const char *name;
    PartFate fate;
} Part;

enum { PART_COUNT = 9 };

/* The graph's file comes last. */
extern const Part saved_model_parts[PART_COUNT];

/* The entries of a folder that are no part of a SavedModel. */
Status list_strangers(Arena *arena, const char *folder, StrList *names, Error *err);

typedef struct FolderEntry {
    const char *name; /* relative to the model's folder */
    bool is_folder;
} FolderEntry;

typedef VEC(FolderEntry) FolderEntryList;

/* All that an output takes from the container's folder, each after its parent. */
Status list_copied(Arena *arena, const Container *container, FolderEntryList *entries, Error *err);

#endif
