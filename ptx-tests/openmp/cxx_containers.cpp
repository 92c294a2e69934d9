// The standard containers give what they give on the host, in several threads at
// once, and a tree stays balanced through any insertions and removals.
// libstdc++ destroys a tree by recursion.
// BUILDS: O0 O2
// PLAIN-AMD-SKIP: LLVM 22 drops the wait from a release of `shared_ptr`
// ENV: LIBOMPTARGET_STACK_SIZE=16384
#include "launch.h"
#include <list>
#include <map>
#include <memory>
#include <string_view>
#include <unordered_map>

typedef unsigned long Digest;

static unsigned draw(unsigned &state, unsigned limit) {
  return (state = state * 1664525 + 1013904223) / 65536 % limit;
}

static Digest trees(unsigned state) {
  typedef std::pair<const int, int> Entry;
  std::_Rb_tree<int, Entry, std::_Select1st<Entry>, std::less<int>> tree;
  Digest digest = 0;
  /* It grows and then shrinks to nothing. */
  for (int step = 0; step < 100 || !tree.empty(); step++) {
    int key = draw(state, 64);
    auto next = tree.lower_bound(key);
    if (draw(state, 100) > step / 2)
      tree._M_insert_equal(Entry(key, step));
    else if (!tree.empty())
      digest += next == tree.end() ? (--next)->second : 0, tree.erase(next);
    digest = 31 * digest + tree.size() + 1000 * tree.__rb_verify();
  }
  std::map<int, int> map;
  for (int step = 0; step < 20; step++)
    map[draw(state, 16)] += step;
  for (auto at = map.crbegin(); at != map.crend(); ++at)
    digest = 31 * digest + at->first * at->second;
  return digest;
}

static Digest lists(unsigned state) {
  std::list<int> first, second, empty;
  for (int step = 0; step < 12; step++)
    first.push_back(draw(state, 50)), second.push_front(draw(state, 50));
  first.sort();
  first.pop_front();
  second.reverse();
  first.splice(++first.begin(), second, ++second.begin(), second.end());
  first.swap(second), second.swap(empty);
  Digest digest = second.size();
  for (int value : empty)
    digest = 31 * digest + value;
  for (auto at = empty.rbegin(); at != empty.rend(); ++at)
    digest = 31 * digest + *at;
  return digest + first.front();
}

static Digest hashes(unsigned state) {
  std::unordered_map<double, int> table;
  Digest digest = 0;
  table.max_load_factor(0.5);
  for (int step = 0; step < 60; step++) {
    table[draw(state, 50) / 4.0] += step;
    digest += table.load_factor() <= 0.5;
  }
  table.reserve(200);
  for (auto [key, value] : table)
    digest += key * 4 * value;
  for (int length : {0, 3, 8, 19})
    digest += std::hash<std::string_view>()({"nineteen characters", size_t(length)});
  auto shared = std::make_shared<Digest>(digest), other = shared;
  return *other + shared.use_count() + (table.bucket_count() >= 400);
}

int main() {
  enum { THREADS = 8 };
  Digest digests[THREADS][3];
  int host = 0;
#pragma omp target parallel for num_threads(THREADS) map(host)
  for (int i = 0; i < THREADS; i++) {
    NOTE_HOST(host);
    digests[i][0] = trees(i), digests[i][1] = lists(i), digests[i][2] = hashes(i);
  }
  for (int i = 0; i < THREADS; i++) {
    expect("trees", i, trees(i), digests[i][0]);
    expect("lists", i, lists(i), digests[i][1]);
    expect("hashes", i, hashes(i), digests[i][2]);
  }
  return finish(host);
}
