/* Finds the geometry pages that an ID buffer shows, and follows the links of the resident pages backwards from
 * them: up a part's mesh to its ports, and from there up the join. */
#include "stream/open_pack.h"
#include "support/world.h"

typedef struct edge {
    uint32_t parent;
    uint32_t next; /* its index + 1, or 0 */
} edge;

typedef struct page_graph {
    weir_heap heap;
    const weir_open_pack *pack;
    const weir_catalog *catalog;
    uint32_t page_count;
    /* Its vertices are the pages, and then the lists of ports. The edges into one are a linked list. */
    uint32_t *first_edge;
    WEIR_ARRAY(edge) edges;
    weir_map pages_by_place, visited; /* the second's keys are a node and a vertex */
    weir_map lists_by_port;           /* likewise; of the joins that are drawn */
    bool *needed;
} page_graph;

static uint64_t pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

/* `join` is NULL for a plain mesh, and `from` is the group's own target. */
static void add_links(page_graph *graph, const weir_mesh *mesh, const weir_join *join, uint32_t from) {
    uint32_t page = weir_page_of_target(mesh, from);
    weir_place place;
    const weir_geometry_page *groups = weir_pack_find_geometry(graph->pack, page, &place);
    if (!groups)
        return;
    weir_map_put(&graph->heap, &graph->pages_by_place, pair(place.slab, place.slot), page);
    bool in_root = weir_target_kind(from) == WEIR_TARGET_ROOT_GROUP;
    const weir_group *group = &groups->groups[in_root ? mesh->root_group + weir_target_number(from) : 0];
    for (uint32_t i = 0; i < group->link_count; i++) {
        uint32_t target = weir_target_resolve(groups->links[group->first_link + i].target, from);
        uint32_t child = join && weir_target_kind(target) == WEIR_TARGET_PORTS
                             ? graph->page_count + join->first_list + weir_target_number(target)
                             : weir_page_of_target(mesh, target);
        assert_true(WEIR_PUSH(&graph->heap, &graph->edges, (edge){page, graph->first_edge[child]}));
        graph->first_edge[child] = (uint32_t)graph->edges.count;
    }
}

static void add_mesh(page_graph *graph, const weir_mesh *mesh, const weir_join *join) {
    for (uint32_t i = 0; i < mesh->root_groups; i++)
        add_links(graph, mesh, join, weir_target(WEIR_TARGET_ROOT_GROUP, i));
    for (uint32_t i = 0; i < mesh->page_count; i++)
        add_links(graph, mesh, join, weir_target(WEIR_TARGET_PAGE, i));
}

static void add_ports(page_graph *graph, const weir_join *join) {
    const weir_catalog *catalog = graph->catalog;
    for (uint32_t list = join->first_list; list < join->first_list + join->list_count; list++) {
        for (uint32_t i = weir_first_port(catalog, list); i < weir_first_port(catalog, list + 1); i++) {
            weir_port port = catalog->ports[i];
            uint32_t page = weir_page_of_target(&catalog->meshes[catalog->nodes[port.node].mesh], port.target);
            weir_map_put(&graph->heap, &graph->lists_by_port, pair(port.node, page), list);
        }
    }
}

/* `node` is WEIR_NONE within a join. NOLINTNEXTLINE(misc-no-recursion): as deep as the hierarchy */
static void need(page_graph *graph, uint32_t node, uint32_t vertex) {
    size_t visited_before = graph->visited.count;
    weir_map_put(&graph->heap, &graph->visited, pair(node, vertex), 0);
    if (graph->visited.count == visited_before)
        return;
    graph->needed[vertex] = true;
    uint32_t list = weir_map_get(&graph->lists_by_port, pair(node, vertex));
    if (list != WEIR_NONE) {
        need(graph, WEIR_NONE, graph->page_count + list);
        return;
    }
    for (uint32_t at = graph->first_edge[vertex]; at; at = graph->edges.data[at - 1].next)
        need(graph, node, graph->edges.data[at - 1].parent);
}

static void build_graph(page_graph *graph, bool whole_scene) {
    const weir_header *header = &graph->pack->reader.header;
    const weir_catalog *catalog = graph->catalog = &graph->pack->reader.catalog;
    size_t vertex_count = graph->page_count = header->form_pages[WEIR_FORM_GEOMETRY];
    for (uint32_t i = 0; i < header->joins; i++)
        vertex_count += catalog->joins[i].list_count;
    graph->first_edge = weir_alloc(&graph->heap, vertex_count, sizeof *graph->first_edge);
    graph->needed = weir_alloc(&graph->heap, vertex_count, sizeof *graph->needed);
    for (uint32_t i = 0; i < header->info.meshes; i++)
        add_mesh(graph, &catalog->meshes[i], NULL);
    for (uint32_t i = 0; i < header->joins; i++) {
        const weir_join *join = &catalog->joins[i];
        bool is_of_scene = join->node == 0 || header->info.assets == 1;
        add_mesh(graph, &catalog->meshes[header->info.meshes + i], join);
        if (is_of_scene == whole_scene)
            add_ports(graph, join);
    }
}

page_counts world_visible_pages(const world *w, weir_pack pack, bool whole_scene, const id_buffer *drawn) {
    weir_open_pack *open;
    weir_error error;
    assert_ok(weir_pack_find(w->stream, pack, &open, &error));
    page_graph graph = {.pack = open};
    build_graph(&graph, whole_scene);

    const weir_draw_list *list = &w->commands.lists[0];
    bool *shows = weir_alloc(&graph.heap, graph.page_count, sizeof *shows);
    for (uint32_t i = 0; i < list->item_count; i++) {
        const weir_item *item = &list->items[i];
        uint32_t page =
            weir_map_get(&graph.pages_by_place, pair(item->slab, item->first_word / (WEIR_GEOMETRY_BYTES / 4)));
        if (drawn->item_shows[i] && page != WEIR_NONE) {
            shows[page] = true;
            need(&graph, list->placements[item->placement].node, page);
        }
    }
    page_counts counts = {0};
    for (uint32_t page = open->reader.header.pinned_pages[WEIR_FORM_GEOMETRY]; page < graph.page_count; page++) {
        counts.visible += shows[page];
        counts.with_ancestors += graph.needed[page];
    }
    void *blocks[] = {shows,
                      graph.first_edge,
                      graph.needed,
                      graph.edges.data,
                      graph.pages_by_place.cells,
                      graph.visited.cells,
                      graph.lists_by_port.cells};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(&graph.heap, blocks[i]);
    return counts;
}
