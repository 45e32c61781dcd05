#include "model_fixture.h"

#include "eval/infer.h"
#include "formats/graphdef.h"
#include "formats/listing.h"

int model_setup(void **state)
{
    *state = model_new(&op_table);
    return 0;
}

int model_teardown(void **state)
{
    model_free(*state);
    return 0;
}

Graph *load_listing(void **state, const char *listing)
{
    Model *model = *state;
    Error err = {""};
    Str encoded = {0};
    Str text = str_format(&model->arena, "versions { producer: 27 }\n%s", listing);
    if (listing_parse(&model->arena, text, &encoded, &err) == ST_OK) graphdef_read(model, encoded, &err);
    assert_string_equal(err.message, "");
    return model->graph;
}

Port port_named(const Graph *graph, const char *name)
{
    Port port;
    bool spells_port;
    port.node = graph_find(graph, parse_input_name(str_of(name), &port.index, &spells_port));
    assert_non_null(port.node);
    return port;
}

Node *node_named(const Graph *graph, const char *name)
{
    return port_named(graph, name).node;
}
