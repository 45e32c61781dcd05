/* Keeps what a model leads to inside the model's folder. */
#ifndef GRAPHOPT_FORMATS_CONFINE_H
#define GRAPHOPT_FORMATS_CONFINE_H

#include <sys/stat.h>

#include "base/path.h"

/* Looks at `path`, following symbolic links. ST_INVALID if they lead out of `folder`, or to something that is
 * neither a file nor a folder, on which a read could block. With a NULL folder, links may lead anywhere. */
Status stat_confined(const char *folder, const char *path, struct stat *info, Error *err);

/* A clone made without Git LFS has small text files in place of the large ones. */
Status refuse_lfs_pointer(const char *path, Str bytes, Error *err);

#endif
