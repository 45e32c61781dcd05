/* Whole commands, their descriptions, and the steps of a batch. */
#include "lib/api/session.h"
#include "lib/config.h"
#include "lib/suggest.h"
#include "passes/registry.h"

/* Each function sets the fields that it has arguments for. */
typedef struct Arguments {
    const char *const *operands;
    size_t count, member;
    graphopt_status status;
    const char *text, **text_out;
    const graphopt_batch **batch_out;
} Arguments;

static graphopt_option describe(const Setting *setting, Arena *arena)
{
    const Option *option = setting->option;
    return (graphopt_option){.name = option->name,
                             .letter = option->letter,
                             .value_name = option->value_name,
                             .heading = setting->group->title,
                             .help = option->help,
                             .default_value = setting_number_text(setting, arena),
                             .is_path = option->kind == OPTION_PATH,
                             .repeats = option->kind == OPTION_LIST || option->kind == OPTION_REPEATED,
                             .choice = option->choice};
}

static Status choose(graphopt_session *session, const void *name, Error *err)
{
    Suggestion guess = {.typed = str_of(name)};
    size_t index = 0;
    for (; command_by_index(index) && strcmp(command_by_index(index)->name, name) != 0; index++)
        suggestion_consider(&guess, str_of(command_by_index(index)->name));
    if (!command_by_index(index)) {
        error_set(err, "no command is named '%s'", (const char *)name);
        return suggestion_append(&guess, err);
    }
    session_choose(session, command_by_index(index));
    const Settings *settings = &session->call.settings;
    session->described.items = NEW_ARRAY(&session->arena, graphopt_option, settings->all.count);
    session->described.count = settings->all.count;
    for (size_t i = 0; i < settings->all.count; i++)
        session->described.items[i] = describe(&settings->all.items[i], &session->arena);
    return ST_OK;
}

graphopt_status graphopt_choose_command(graphopt_session *session, const char *command)
{
    return session_enter(session, choose, command);
}

const graphopt_option *graphopt_option_at(const graphopt_session *session, size_t index)
{
    return session && index < session->described.count ? &session->described.items[index] : NULL;
}

const char *graphopt_pass_at(size_t index, const char **help)
{
    const Pass *pass = pass_at(index);
    if (pass && help) *help = pass->help;
    return pass ? pass->name : NULL;
}

static Status config_schema_text(graphopt_session *session, const void *arguments, Error *err)
{
    (void)err;
    const Arguments *given = arguments;
    *given->text_out = json_document_text(&session->arena, config_schema(&session->arena)).data;
    return ST_OK;
}

graphopt_status graphopt_config_schema(graphopt_session *session, const char **json)
{
    *json = NULL;
    return session_enter(session, config_schema_text, &(Arguments){.text_out = json});
}

static Status take_operands(graphopt_session *session, const Arguments *given, Error *err)
{
    if (given->count < session->command->least_operands) return fail(err, ST_USAGE, "an operand is missing");
    session->call.operands = (StrList){0};
    for (size_t i = 0; i < given->count; i++)
        VEC_PUSH(&session->arena, &session->call.operands,
                 str_copy(&session->arena, str_of(given->operands[i])));
    return session_read_config(session, err);
}

static Status execute(graphopt_session *session, const void *arguments, Error *err)
{
    TRY(take_operands(session, arguments, err));
    return session->command->run(&session->call, err);
}

graphopt_status graphopt_execute(graphopt_session *session, const char *const *operands, size_t count)
{
    return session_enter(session, execute, &(Arguments){operands, .count = count});
}

static Status plan(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    TRY(take_operands(session, given, err));
    TRY(batch_begin(&session->call, &session->batch, err));
    *given->batch_out = batch_outline(session->batch);
    return ST_OK;
}

graphopt_status graphopt_batch_plan(graphopt_session *session, const char *const *operands, size_t count,
                                    const graphopt_batch **batch)
{
    *batch = NULL;
    return session_enter(session, plan, &(Arguments){operands, count, .batch_out = batch});
}

static Status check_member(const graphopt_session *session, size_t member, Error *err)
{
    if (!session->batch) return fail(err, ST_USAGE, "no batch has been planned");
    if (member < batch_outline(session->batch)->members) return ST_OK;
    return fail(err, ST_USAGE, "the batch has no member %zu", member);
}

static Status work(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    TRY(check_member(session, given->member, err));
    *given->text_out = batch_work(session->batch, given->member).data;
    return ST_OK;
}

graphopt_status graphopt_batch_work(graphopt_session *session, size_t member, const char **outcome)
{
    *outcome = NULL;
    return session_enter(session, work, &(Arguments){.member = member, .text_out = outcome});
}

static Status record(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    TRY(check_member(session, given->member, err));
    Status status = given->status > GRAPHOPT_UNSUPPORTED ? ST_IO : (Status)given->status;
    return batch_record(session->batch, given->member, status, str_of(given->text), err);
}

graphopt_status graphopt_batch_record(graphopt_session *session, size_t member, graphopt_status status,
                                      const char *outcome)
{
    return session_enter(session, record, &(Arguments){.member = member, .status = status, .text = outcome});
}

static Status finish(graphopt_session *session, const void *arguments, Error *err)
{
    (void)arguments;
    TRY(check_member(session, 0, err));
    return batch_finish(session->batch, err);
}

graphopt_status graphopt_batch_finish(graphopt_session *session)
{
    return session_enter(session, finish, NULL);
}
