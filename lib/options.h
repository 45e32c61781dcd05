/* Options are described once, in tables that drive the command line, --help, --config, the library and the
 * shell completions. A table fills one struct. Commands share a table by listing it. */
#ifndef GRAPHOPT_LIB_OPTIONS_H
#define GRAPHOPT_LIB_OPTIONS_H

#include <stddef.h>

#include "base/str.h"
#include "base/str_list.h"

/* Each kind has one type of field. */
typedef enum OptionKind {
    OPTION_FLAG,     /* bool; --name=false is understood too */
    OPTION_INT,      /* int64_t, from `least` to `most`; the suffixes K, M and G multiply by 1024 */
    OPTION_REAL,     /* double, not negative */
    OPTION_TEXT,     /* const char * */
    OPTION_PATH,     /* const char * */
    OPTION_LIST,     /* StrList: comma-separated, or @FILE; may repeat */
    OPTION_REPEATED, /* StrList: one NAME=VALUE each time that it is given, commas and all */
} OptionKind;

typedef struct Option {
    const char *name;
    OptionKind kind;
    size_t offset;          /* of its field */
    const char *value_name; /* "FILE"; NULL for a flag */
    const char *help;
    char letter;
    int64_t least, most;                 /* `most` 0 means no bound */
    const char *(*choice)(size_t index); /* if set, the values allowed; NULL past the last */
    /* If set, reads the file that the value names into the group's struct, so that a batch reads it once. */
    Status (*load)(const char *path, void *values, Arena *arena, Error *err);
    const char *pass; /* if set, the pass under whose name a config may set it */
    bool command_line_only;
} Option;

typedef struct OptionGroup {
    const char *title;     /* a heading of --help */
    const Option *options; /* ends with one that has no name */
    size_t size;           /* of the struct that they fill */
    const void *defaults;  /* such a struct; NULL for zeros */
} OptionGroup;

/* One option of one command, with the place of its value. */
typedef struct Setting {
    const Option *option;
    const OptionGroup *group;
    void *values; /* the group's struct */
    bool is_given;
} Setting;

typedef struct Settings {
    Arena *arena;
    VEC(Setting) all;
} Settings;

void settings_add_group(Settings *settings, const OptionGroup *group);

Setting *settings_find(const Settings *settings, const char *name); /* or NULL */

/* The value, if it is a number above 0 that the option's help does not give; else NULL. */
const char *setting_number_text(const Setting *setting, Arena *arena);

/* Checks one value and stores it, or adds it to a list. Borrows `text`. */
Status setting_assign(Setting *setting, Arena *arena, const char *text, Error *err);

static inline void *setting_field(const Setting *setting)
{
    return (char *)setting->values + setting->option->offset;
}

/* The struct that `group` fills. It holds the defaults if the group was not added. */
const void *settings_values(const Settings *settings, const OptionGroup *group);

#endif
