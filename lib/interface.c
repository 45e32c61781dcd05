#include "lib/interface.h"

#include "lib/initializers.h"

/* What is known of one tensor on one side. */
typedef struct Listing {
    bool has_role;
    const ServingSignature *signature; /* the first that lists it */
    bool is_listed;
} Listing;

typedef struct Survey {
    const Graph *graph;
    bool takes_all_endpoints;
    Map listings;
    TerminalList terminals;
} Survey;

Str signature_tensor_name(Port port)
{
    Buffer text = {.arena = port.node->graph->arena};
    buffer_add(&text, port.node->name);
    if (port.index != CONTROL_PORT) buffer_printf(&text, ":%d", port.index);
    return buffer_str(&text);
}

static Listing *listing_of(Survey *survey, Side side, Port port)
{
    const int64_t key[] = {side, port.node->id, port.index};
    void **slot = map_slot_copying(&survey->listings, (Str){(const char *)key, sizeof key});
    if (!*slot) *slot = NEW(survey->graph->arena, Listing);
    return *slot;
}

static void add_endpoints(Survey *survey, const ServingSignature *signature, Side side)
{
    EndpointList endpoints = signature_side(signature, side);
    FOR_EACH_ITEM(endpoint, endpoints) {
        Port port = lookup_port(survey->graph, endpoint->tensor);
        if (!port.node) continue;
        Listing *listing = listing_of(survey, side, port);
        if (!listing->signature) listing->signature = signature;
        if (!survey->takes_all_endpoints && (!listing->has_role || listing->signature != signature)) continue;
        listing->is_listed = true;
        VEC_PUSH(survey->graph->arena, &survey->terminals,
                 (Terminal){side, port, endpoint->key, signature->name, endpoint->tensor, endpoint->shape});
    }
}

static void add_side(Survey *survey, const Container *container, const char *chosen, Side side,
                     PortList ports)
{
    for (size_t i = 0; i < ports.count; i++) listing_of(survey, side, ports.items[i])->has_role = true;
    const ServingSignature *first =
        container ? container_find_signature(container, str_of(chosen ? chosen : DEFAULT_SIGNATURE)) : NULL;
    if (first) add_endpoints(survey, first, side);
    for (size_t i = 0; container && i < container->signatures.count; i++) {
        const ServingSignature *signature = &container->signatures.items[i];
        bool counts =
            survey->takes_all_endpoints ? container_keeps_signature(container, signature->name) : !chosen;
        if (signature != first && counts) add_endpoints(survey, signature, side);
    }
    for (size_t i = 0; i < ports.count; i++) {
        Listing *listing = listing_of(survey, side, ports.items[i]);
        if (listing->is_listed || node_is_removed(ports.items[i].node)) continue;
        listing->is_listed = true;
        VEC_PUSH(survey->graph->arena, &survey->terminals,
                 (Terminal){side, ports.items[i], .shape = SHAPE_UNKNOWN});
    }
}

static TerminalList list_terminals(Survey survey, const Container *container, const char *chosen,
                                   const Roles *roles)
{
    survey.listings.arena = survey.graph->arena;
    add_side(&survey, container, chosen, SIDE_INPUTS, roles->inputs);
    add_side(&survey, container, chosen, SIDE_OUTPUTS, roles->outputs);
    return survey.terminals;
}

TerminalList interface_of_container(const Container *container, const char *chosen, const Roles *roles,
                                    const Graph *graph)
{
    return list_terminals((Survey){graph, .takes_all_endpoints = true}, container, chosen, roles);
}

TerminalList interface_of_graph(const Container *container, const char *chosen, const Roles *roles,
                                const Graph *graph)
{
    return list_terminals((Survey){.graph = graph}, container, chosen, roles);
}
