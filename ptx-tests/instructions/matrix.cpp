// Tensor cores and asynchronous copies. Register a holds the thread's index.
// FLAGS: -std=c++20 -O0 -frounding-math -ffp-contract=off
#include "check.h"
#include <algorithm>

using std::to_string;

static u32 scramble(u32 thread, u32 salt) { return (thread + 64 * salt) * 0x9e3779b1; }
static string scrambled(string name, u32 salt) {
  return "add.u32 " + name + ", a, " + to_string(64 * salt) + "; mul.lo.u32 " + name + ", " + name + ", 0x9e3779b1;";
}

// Element i of a thread's fragment of A, B or C. Sums of products of these are exact in every format.
static int element(u32 thread, int matrix, int i) { return int(scramble(thread, 8 * matrix + i) >> 29) - 4; }

// Puts `count` elements of a fragment in registers NAME0 and up, and gives their list.
static string fragment(string &code, string name, int matrix, int count, string type) {
  int in_register = type == "f32" ? 1 : 2;
  string list;
  code += ".reg .b32 " + name + "<4>;";
  for (int i = 0; i < count; i++) {
    string target = name + to_string(i / in_register), value = in_register == 1 ? target : i % 2 ? "high" : "low";
    code += scrambled(value, 8 * matrix + i) + "shr.u32 " + value + ", " + value + ", 29; sub.s32 " +
            value + ", " + value + ", 4; cvt.rn.f32.s32 " + value + ", " + value + ";";
    if (in_register == 2 && i % 2)
      code += "cvt.rn." + type + "x2.f32 " + target + ", high, low;";
    if (i % in_register == 0)
      list += (i ? ", " : "{") + target;
  }
  return list + "}";
}

static void product(int depth, string factors, string sums) {
  // The matrices of the thread's warp, by the ISA's formulas for each lane's rows and columns.
  auto result = [=](Thread t, int wanted) {
    int a[16][16], b[16][8];
    for (int lane = 0; lane < 32; lane++) {
      int group = lane >> 2, pair = lane % 4 * 2, thread = t - t.lane() + lane;
      for (int i = 0; i < depth / 2; i++)
        a[i < 2 || (i >= 4 && i < 6) ? group : group + 8][pair + (i & 1) + (i < 4 ? 0 : 8)] = element(thread, 0, i);
      for (int i = 0; i < depth / 4; i++)
        b[pair + (i & 1) + (i < 2 ? 0 : 8)][group] = element(thread, 1, i);
    }
    int sum = element(t, 2, wanted);
    for (int k = 0; k < depth; k++)
      sum += a[(t.lane() >> 2) + (wanted < 2 ? 0 : 8)][k] * b[k][t.lane() % 4 * 2 + (wanted & 1)];
    return sum;
  };
  string code = ".reg .b32 low, high; .reg .b16 h<2>;";
  string a = fragment(code, "A", 0, depth / 2, factors), b = fragment(code, "B", 1, depth / 4, factors);
  string c = fragment(code, "C", 2, 4, sums);
  code += "mma.sync.aligned.m16n8k" + to_string(depth) + ".row.col." + sums + "." + factors + "." + factors + "." + sums + " " + c +
          ", " + a + ", " + b + ", " + c + ";";
  for (int i = 0; i < 4; i++) {
    string take = sums == "f32" ? "cvt.rni.s32.f32 d, C" + to_string(i) + ";"
                                : "mov.b32 {h0, h1}, C" + to_string(i / 2) + "; cvt.rni.s32.f16 d, h" + to_string(i % 2) + ";";
    check(code + take, [=](Thread t) { return result(t, i); }, {.sm = 80});
  }
}

// Gives each thread 16 bytes of shared memory at `own`, and four scrambled words in w0 to w3.
static const string PLACES = ".shared .align 16 .b8 tile[1024]; .reg .b32 own, w<4>; mov.u32 own, tile; mad.lo.u32 own, a, 16, own;" +
                             scrambled("w0", 0) + scrambled("w1", 1) + scrambled("w2", 2) + scrambled("w3", 3);

static void load(int count, bool transposes) {
  // Lane l names the row of lane l ^ 5, so the rows are not in the order of memory.
  string code = PLACES + "st.shared.v4.b32 [own], {w0, w1, w2, w3}; bar.warp.sync -1; xor.b32 own, a, 5; mov.u32 d, tile;"
                         "mad.lo.u32 own, own, 16, d; ldmatrix.sync.aligned.m8n8.x" +
                to_string(count) + (transposes ? ".trans" : "") + ".shared.b16 " +
                (count == 1 ? "{w0}" : count == 2 ? "{w0, w1}" : "{w0, w1, w2, w3}") + ", [own];";
  for (int matrix = 0; matrix < count; matrix++)
    check(code + "mov.b32 d, w" + to_string(matrix) + ";", [=](Thread t) {
      auto at = [=](int row, int column) -> u32 {
        if (transposes)
          std::swap(row, column);
        return u16(scramble((t - t.lane() + 8 * matrix + row) ^ 5, column / 2) >> 16 * (column % 2));
      };
      return at(t.lane() / 4, t.lane() % 4 * 2) | at(t.lane() / 4, t.lane() % 4 * 2 + 1) << 16;
    }, {.sm = 75});
}

// Copies from the thread's words to ones, of which `read(thread)` bytes come from the source.
static void copy(int bytes, string instructions, u32 (*read)(u32 thread)) {
  string code = PLACES + ".reg .b64 from; .reg .b32 size; .reg .pred p; cvta.to.global.u64 from, mine; st.v4.b32 [mine], {w0, w1, w2, w3};"
                         "mov.b32 d, -1; st.shared.v4.b32 [own], {d, d, d, d}; membar.gl; bar.sync 0;" + instructions;
  for (int word = 0; word < 4; word++)
    check(code + "ld.shared.u32 d, [own+" + to_string(4 * word) + "];", [=](Thread t) -> u32 {
      int kept = std::clamp(int(read(t)) - 4 * word, 0, 4);
      return 4 * word >= bytes ? ~0u : scramble(t, word) & ((u64(1) << 8 * kept) - 1);
    }, {.sm = 80});
}

void tests() {
  for (int depth : {8, 16})
    product(depth, "f16", "f32"), product(depth, "bf16", "f32"), product(depth, "f16", "f16");
  for (int count : {1, 2, 4})
    load(count, false), load(count, true);
  auto all = [](u32) { return 16u; };
  copy(4, "cp.async.ca.shared.global [own], [from], 4; cp.async.wait_all;", all);
  copy(8, "cp.async.ca.shared::cta.global.L2::128B [own], [from], 8; cp.async.commit_group; cp.async.wait_group 0;", all);
  copy(16, "cp.async.cg.shared.global [own], [from], 16; cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1;", all);
  copy(16, "rem.u32 size, a, 17; cp.async.cg.shared.global [own], [from], 16, size; cp.async.wait_all;", [](u32 t) { return t % 17; });
  copy(16, "setp.lt.u32 p, a, 9; cp.async.cg.shared.global [own], [from], 16, p; cp.async.wait_all;", [](u32 t) { return t < 9 ? 0u : 16; });
}
