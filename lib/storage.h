/* The checkpoint and the assets that a run of a job's model may read. */
#ifndef GRAPHOPT_LIB_STORAGE_H
#define GRAPHOPT_LIB_STORAGE_H

#include "eval/feeds.h"
#include "eval/interpreter.h"
#include "lib/job.h"

/* A file is read only if it is an asset that the SavedModel lists, or if `given` feeds its path. The
 * checkpoint is read only if the job freezes. */
Storage storage_of_job(Job *job, FeedList given);

/* Feeds the path of each asset, as a loader does, unless `feeds` has that tensor already. */
void add_asset_feeds(Job *job, FeedList *feeds);

/* The first column of each asset that is text. */
void add_asset_vocabularies(Job *job, Storage storage, Vocabularies *vocabularies);

#endif
