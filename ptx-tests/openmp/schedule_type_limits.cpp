// Loops whose trip count or bounds fill their type. They are too long to run, so
// this calls the entry points as clang does and checks that the chunks tile the
// range.
#include "launch.h"
#include <stdlib.h>

enum Code {
  StaticChunked = 33,
  Static = 34,
  Dynamic = 35,
  Guided = 36,
  DistributeChunked = 91,
  Distribute = 92,
};
enum { MOST = 2000, PARTIES = 5 };

typedef unsigned long long Wide;
struct Chunk {
  Wide first, final;
  int last;
};
struct Chunks {
  int host, count;
  Chunk chunk[MOST];
};

#pragma omp begin declare target
template <typename T> struct Entries;

#ifdef COMPILING_FOR_DEVICE
#define ENTRIES(T, suffix)                                                     \
  extern "C" {                                                                 \
  void __kmpc_for_static_init_##suffix(void *, int, int, int *, T *, T *, T *, \
                                       T, T);                                  \
  void __kmpc_distribute_static_init_##suffix(void *, int, int, int *, T *,    \
                                              T *, T *, T, T);                 \
  void __kmpc_dispatch_init_##suffix(void *, int, int, T, T, T, T);            \
  int __kmpc_dispatch_next_##suffix(void *, int, int *, T *, T *, T *);        \
  }                                                                            \
  template <> struct Entries<T> {                                              \
    static constexpr auto share = __kmpc_for_static_init_##suffix;             \
    static constexpr auto distribute = __kmpc_distribute_static_init_##suffix; \
    static constexpr auto start = __kmpc_dispatch_init_##suffix;               \
    static constexpr auto next = __kmpc_dispatch_next_##suffix;                \
  };
ENTRIES(int, 4)
ENTRIES(unsigned, 4u)
ENTRIES(long, 8)
ENTRIES(unsigned long, 8u)
extern "C" void __kmpc_dispatch_deinit(void *, int);
extern "C" int __kmpc_global_thread_num(void *);
#endif

__attribute__((noinline)) static bool note(Chunks &chunks, Chunk chunk) {
  int at = fetch_add(&chunks.count, 1);
  if (at < MOST)
    chunks.chunk[at] = chunk;
  return at < MOST;
}

template <typename T>
__attribute__((noinline)) static void take(Chunks &chunks, int code, T first,
                                           T final, T size) {
#ifdef COMPILING_FOR_DEVICE
  T lower = first, upper = final, stride = 1;
  int last = 0, id = __kmpc_global_thread_num(nullptr);
  if (code == Dynamic || code == Guided) {
    Entries<T>::start(nullptr, id, code, first, final, 1, size);
    while (Entries<T>::next(nullptr, id, &last, &lower, &upper, &stride))
      if (!note(chunks, {Wide(lower), Wide(upper), last}))
        break;
    __kmpc_dispatch_deinit(nullptr, id);
    return;
  }
  if (code >= DistributeChunked)
    Entries<T>::distribute(nullptr, id, code, &last, &lower, &upper, &stride, 1,
                           size);
  else
    Entries<T>::share(nullptr, id, code, &last, &lower, &upper, &stride, 1, size);
  for (;;) {
    upper = upper < final ? upper : final;
    if (lower > upper || !note(chunks, {Wide(lower), Wide(upper), last}) ||
        code == Static || code == Distribute)
      break;
    lower = T(Wide(lower) + stride);
    upper = T(Wide(upper) + stride);
  }
#else
  chunks.host = 1;
#endif
}

static void take_as(int type, Chunks &chunks, int code, Wide first, Wide final,
                    Wide size) {
  if (type == 0)
    take<int>(chunks, code, first, final, size);
  else if (type == 1)
    take<unsigned>(chunks, code, first, final, size);
  else if (type == 2)
    take<long>(chunks, code, first, final, size);
  else
    take<unsigned long>(chunks, code, first, final, size);
}
#pragma omp end declare target

static int by_start(const void *left, const void *right) {
  Wide a = ((const Chunk *)left)->first, b = ((const Chunk *)right)->first;
  return (a > b) - (a < b);
}

static int tile(int type, int code, Wide first, Wide final, Wide size, int id) {
  static Chunks chunks;
  chunks.count = 0;
  if (code >= DistributeChunked) {
#pragma omp target teams num_teams(PARTIES) thread_limit(1)
    take_as(type, chunks, code, first, final, size);
  } else {
#pragma omp target parallel num_threads(PARTIES)
    take_as(type, chunks, code, first, final, size);
  }
  expect_range("chunks", id, 1, MOST, chunks.count);
  if (chunks.count > MOST)
    return 0;
  qsort(chunks.chunk, chunks.count, sizeof(Chunk), by_start);
  Wide next = first;
  for (int k = 0; k < chunks.count; k++) {
    const Chunk &chunk = chunks.chunk[k];
    bool is_final = k == chunks.count - 1;
    expect("start of a chunk", id, next, chunk.first);
    expect("marked as last", id, is_final, chunk.last != 0);
    if (!is_final && code != Static && code != Distribute && code != Guided)
      expect("size of a chunk", id, size, chunk.final - chunk.first + 1);
    next = chunk.final + 1;
  }
  expect("end of the range", id, final + 1, next);
  return chunks.host;
}

int main() {
  static const Wide maxima[] = {~0u >> 1, ~0u, ~0ull >> 1, ~0ull};
  static const int codes[] = {Static, StaticChunked, Dynamic,
                              Guided, Distribute,    DistributeChunked};
  int host = 0;
  for (int type = 0; type < 4; type++)
    for (int code : codes) {
      Wide most = maxima[type];
      /* A chunk is signed in the entry points of every type. */
      Wide largest_chunk = maxima[type & 2];
      int id = type * 10000 + code * 10;
      host |= tile(type, code, 0, most - 1, most / PARTIES + 1, id);
      host |= tile(type, code, 0, most - 1, largest_chunk, id + 1);
      host |= tile(type, code, 0, 2, largest_chunk, id + 2);
      if (code < DistributeChunked) {
        /* The last team's part of a distribute parallel for. */
        host |= tile(type, code, most - 9, most - 1, 2, id + 3);
        host |= tile(type, code, most - 1, most - 1, 1, id + 4);
      }
      if (code == Dynamic || code == Guided)
        host |= tile(type, code, 0, most - 1, most / 100, id + 5);
    }
  return finish(host);
}
