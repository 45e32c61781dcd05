/* Wire bytes to protobuf text. Text may not repeat a singular field, so repeats are resolved as a protobuf
 * parser resolves them: the last value wins, and messages merge. */
#include <inttypes.h>

#include "proto/real.h"
#include "proto/text.h"

enum { FLUSH_BYTES = 64 << 10 };

typedef struct Printer {
    Buffer *text;
    Output *out; /* NULL to keep everything in `text`, on one line */
    int depth;
} Printer;

/* The occurrences of a singular field that count. */
typedef struct Occurrences {
    const char *first, *last;
    uint32_t number;
} Occurrences;

static void print_fields(Printer *printer, const MessageType *type, Str encoded);

static void flush_if_full(Printer *printer)
{
    if (!printer->out || printer->text->size < FLUSH_BYTES) return;
    output_write(printer->out, buffer_str(printer->text));
    printer->text->size = 0;
}

static void begin_line(Printer *printer)
{
    size_t spaces = printer->out ? 2 * (size_t)printer->depth : 1;
    memset(buffer_extend(printer->text, spaces), ' ', spaces);
}

static void end_line(Printer *printer)
{
    if (printer->out) buffer_add_char(printer->text, '\n');
    flush_if_full(printer);
}

static void begin_field(Printer *printer, const char *name)
{
    begin_line(printer);
    buffer_add(printer->text, str_of(name));
}

/* These three go on from a field's name. */

static void print_braced(Printer *printer, const MessageType *type, Str encoded)
{
    buffer_add(printer->text, STR(" {"));
    end_line(printer);
    printer->depth++;
    print_fields(printer, type, encoded);
    printer->depth--;
    begin_field(printer, "}");
    end_line(printer);
}

static void print_bytes(Printer *printer, Str bytes)
{
    buffer_add(printer->text, STR(": \""));
    while (bytes.size) {
        Str piece = {bytes.data, bytes.size < FLUSH_BYTES ? bytes.size : FLUSH_BYTES};
        print_escaped(printer->text, piece);
        flush_if_full(printer);
        bytes = str_drop(bytes, piece.size);
    }
    buffer_add_char(printer->text, '"');
    end_line(printer);
}

static void print_number(Printer *printer, const FieldType *field, uint64_t value)
{
    Buffer *text = printer->text;
    const ProtobufCEnumValue *named = NULL;
    buffer_add(text, STR(": "));
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT: print_real(text, &real_float, value, !printer->out); break;
    case PROTOBUF_C_TYPE_DOUBLE: print_real(text, &real_double, value, !printer->out); break;
    case PROTOBUF_C_TYPE_BOOL: buffer_add(text, value ? STR("true") : STR("false")); break;
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SFIXED32: buffer_add_int(text, (int32_t)value); break;
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32: print_unsigned(text, (uint32_t)value); break;
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64: print_unsigned(text, value); break;
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SINT64: buffer_add_int(text, (int64_t)(value >> 1 ^ (0 - (value & 1)))); break;
    case PROTOBUF_C_TYPE_ENUM:
        named = protobuf_c_enum_descriptor_get_value(field->descriptor, (int32_t)value);
        if (named) buffer_add(text, str_of(named->name));
        if (!named) buffer_add_int(text, (int32_t)value);
        break;
    default: buffer_add_int(text, (int64_t)value);
    }
    end_line(printer);
}

static void print_unknown(Printer *printer, const WireField *found)
{
    begin_line(printer);
    print_unsigned(printer->text, found->number);
    switch (found->type) {
    case WIRE_BYTES: print_bytes(printer, found->payload); return;
    case WIRE_FIXED32: buffer_printf(printer->text, ": 0x%08" PRIx64, found->value); break;
    case WIRE_FIXED64: buffer_printf(printer->text, ": 0x%016" PRIx64, found->value); break;
    case WIRE_VARINT: buffer_printf(printer->text, ": %" PRIu64, found->value); break;
    default: print_braced(printer, NULL, found->payload); return;
    }
    end_line(printer);
}

/* The field of the schema, if the payload can be printed as that. */
static const FieldType *printable_field(const Printer *printer, const MessageType *type,
                                        const WireField *found)
{
    const FieldType *field = type ? schema_match(type, found) : NULL;
    if (!field || found->type != WIRE_BYTES) return field;
    Str rest = found->payload;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        for (WireField inner; wire_next(&rest, &inner);) continue;
        return rest.size || printer->depth + 2 >= MAX_MESSAGE_DEPTH ? NULL : field;
    }
    WireType framing = field_wire_type(field);
    if (framing == WIRE_BYTES) return field;
    for (uint64_t value; take_number(&rest, framing, &value);) continue;
    return rest.size ? NULL : field;
}

static void print_known(Printer *printer, const FieldType *field, Str payload)
{
    WireType framing = field_wire_type(field);
    if (framing != WIRE_BYTES) {
        for (uint64_t value; take_number(&payload, framing, &value);) {
            begin_field(printer, field->name);
            print_number(printer, field, value);
        }
        return;
    }
    begin_field(printer, field->name);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        print_braced(printer, field->descriptor, payload);
    } else {
        print_bytes(printer, payload);
    }
}

static void print_merged(Printer *printer, const MessageType *type, const FieldType *field, Str span)
{
    Arena scratch = {0};
    Buffer merged = {.arena = &scratch};
    for (WireField found; wire_next(&span, &found);)
        if (printable_field(printer, type, &found) == field) buffer_add(&merged, found.payload);
    print_known(printer, field, buffer_str(&merged));
    arena_free(&scratch);
}

static void print_fields(Printer *printer, const MessageType *type, Str encoded)
{
    Occurrences slots[MAX_SCHEMA_FIELDS];
    memset(slots, 0, type ? type->n_fields * sizeof *slots : 0);
    WireField found;
    for (Str rest = encoded; type && wire_next(&rest, &found);) {
        const FieldType *field = schema_match(type, &found);
        if (!field || field->label == PROTOBUF_C_LABEL_REPEATED || !printable_field(printer, type, &found))
            continue;
        Occurrences *slot = &slots[schema_slot(type, field)];
        if (slot->number != found.number) *slot = (Occurrences){found.whole.data, NULL, found.number};
        slot->last = found.whole.data;
    }
    for (Str rest = encoded; wire_next(&rest, &found);) {
        const FieldType *field = printable_field(printer, type, &found);
        if (!field) {
            print_unknown(printer, &found);
            continue;
        }
        const Occurrences *slot =
            field->label == PROTOBUF_C_LABEL_REPEATED ? NULL : &slots[schema_slot(type, field)];
        if (slot && slot->last != found.whole.data) continue;
        if (slot && slot->first != slot->last && field->type == PROTOBUF_C_TYPE_MESSAGE) {
            print_merged(printer, type, field, (Str){slot->first, (size_t)(rest.data - slot->first)});
        } else {
            print_known(printer, field, found.payload);
        }
    }
}

void text_print(Output *out, const MessageType *type, Str encoded)
{
    Arena scratch = {0};
    Buffer text = {.arena = &scratch};
    print_fields(&(Printer){.text = &text, .out = out}, type, encoded);
    output_write(out, buffer_str(&text));
    arena_free(&scratch);
}

void text_print_line(Buffer *out, const MessageType *type, Str encoded)
{
    print_fields(&(Printer){.text = out, .depth = 1}, type, encoded);
}
