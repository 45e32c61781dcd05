#include "lib/invocation.h"

#include "base/guard.h"
#include "base/printable.h"

const OptionGroup quiet_option = {
    .title = "General",
    .size = sizeof(bool),
    .options =
        (const Option[]){
            {"quiet", OPTION_FLAG, .letter = 'q', .help = "print no summary and no progress"},
            {0},
        },
};

bool is_quiet(const Invocation *call)
{
    return *(const bool *)settings_values(&call->settings, &quiet_option);
}

typedef struct Notice {
    const Invocation *call;
    graphopt_event event;
    Str text;
    int answer;
} Notice;

static void deliver(void *argument)
{
    Notice *notice = argument;
    const Invocation *call = notice->call;
    notice->answer = call->callback(call->user, notice->event, notice->text.data, notice->text.size);
}

int notify(const Invocation *call, graphopt_event event, Str text)
{
    Notice notice = {call, event, text, 0};
    if (call->callback) guard_step_outside(deliver, &notice);
    return notice.answer;
}

void say(const Invocation *call, graphopt_event event, const char *format, ...)
{
    Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    Str line = str_vformat(&arena, format, arguments);
    va_end(arguments);
    notify(call, event, str_printable(&arena, line));
    arena_free(&arena);
}
