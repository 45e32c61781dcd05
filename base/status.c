#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *err, const char *format, ...)
{
    Error fresh; /* an argument may point into the old message */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    memcpy(err->message, fresh.message, strlen(fresh.message) + 1);
}

void error_prefix(Error *err, const char *format, ...)
{
    char context[ERROR_CAPACITY / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    error_set(err, "%s: %s", context, err->message);
}
