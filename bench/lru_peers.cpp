#include "lru_peers.h"

#include <absl/container/flat_hash_map.h>
#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

namespace {

using absl_map = absl::flat_hash_map<uint32_t, uint32_t>;
using boost_map = boost::unordered_flat_map<uint32_t, uint32_t>;

void prefetch(absl_map &map, uint32_t page) {
    map.prefetch(page);
}

void prefetch(boost_map &, uint32_t) {
}

/* Node 0 heads a ring, with the most recent next. */
template <typename Map> class cache {
    struct node {
        uint32_t previous, next, page;
    };
    Map map;
    std::vector<node> nodes;
    uint32_t used = 0;

    void unlink(uint32_t n) {
        nodes[nodes[n].previous].next = nodes[n].next;
        nodes[nodes[n].next].previous = nodes[n].previous;
    }

  public:
    explicit cache(uint32_t capacity) : nodes(capacity + 1) {
        map.reserve(capacity + capacity / 2);
    }

    bool use(uint32_t page, uint32_t later_page) {
        prefetch(map, later_page);
        auto inserted = map.try_emplace(page, 0);
        auto found = inserted.first;
        bool missed = inserted.second;
        uint32_t n = !missed ? found->second : used + 1 < nodes.size() ? ++used : nodes[0].previous;
        bool fresh = missed && nodes[n].next == 0 && nodes[0].previous != n;
        found->second = n;
        if (!fresh)
            unlink(n);
        if (missed && !fresh)
            map.erase(nodes[n].page);
        nodes[n] = {0, nodes[0].next, page};
        nodes[nodes[0].next].previous = n;
        nodes[0].next = n;
        return missed;
    }
};

template <typename Map> void *create(uint32_t capacity) {
    return new cache<Map>(capacity);
}

template <typename Map> size_t use(void *own, const uint32_t *pages, size_t count) {
    auto &lru = *static_cast<cache<Map> *>(own);
    size_t misses = 0;
    for (size_t i = 0; i < count; i++)
        misses += lru.use(pages[i], pages[i + 8 < count ? i + 8 : i]);
    return misses;
}

template <typename Map> void destroy(void *own) {
    delete static_cast<cache<Map> *>(own);
}

} // namespace

const lru_peer LRU_PEERS[2] = {{"absl::flat_hash_map", create<absl_map>, use<absl_map>, destroy<absl_map>},
                               {"boost flat map", create<boost_map>, use<boost_map>, destroy<boost_map>}};
