/* The one way to carry errors. Only cli/ prints a message. */
#ifndef GRAPHOPT_BASE_STATUS_H
#define GRAPHOPT_BASE_STATUS_H

/* Each value is also the exit status that it leads to. */
typedef enum Status {
    ST_OK = 0,
    ST_DIFFERENT = 1, /* a comparison or a requested check came out negative */
    ST_USAGE = 2,     /* the command line is wrong, or names something that is not in the model */
    ST_INVALID = 3,   /* the model is wrong, or TensorFlow would refuse to compute this */
    ST_IO = 4,
    ST_BUG = 5,      /* graphopt's own fault */
    ST_DECLINED = 6, /* not implemented or past a limit; in a pass, a reason to leave a node alone */
} Status;

enum { ERROR_CAPACITY = 1024 };

typedef struct Error {
    char message[ERROR_CAPACITY];
} Error;

#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))

void error_set(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sets the message and yields `status`. A macro, so that the analyzer sees which status comes back. */
#define fail(err, status, ...) (error_set(err, __VA_ARGS__), (Status)(status))

/* Puts "context: " before the message and yields `status`. */
#define error_wrap(err, status, ...) (error_prefix(err, __VA_ARGS__), (Status)(status))

/* Arenas own all memory, so an early return leaks nothing. */
#define TRY(call) \
    do { \
        Status try_status = (call); \
        if (try_status != ST_OK) return try_status; \
    } while (0)

#endif
