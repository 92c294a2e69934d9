// Branches, calls, the stack, and the functions that the driver supplies.
// FLAGS: -std=c++20 -O0 -frounding-math -ffp-contract=off
// RUN:
// PRINTS: -5 fedcba9876543210 2.50 ok 100%
// RUN: trap
// STOPS: trap
// RUN: brkpt
// STOPS: trap
// RUN: __assertfail
// STOPS: holds
#include "check.h"

static string text(const string &name, const string &contents) {
  string bytes;
  for (char c : contents)
    bytes += std::to_string(c) + ", ";
  return ".global .b8 " + name + "[] = {" + bytes + "0};\n";
}

// Calls `callee` with the register `argument`, and puts the result in d.
static string call32(string callee, string argument, string prototype = "") {
  return "{ .param .b32 in; .param .b32 out; st.param.b32 [in], " + argument + "; call (out), " + callee + ", (in)" + prototype +
         "; ld.param.b32 d, [out]; }";
}

static void branches() {
  check("mov.u32 d, 1; @a mov.u32 d, 2; @!b add.u32 d, d, 10;", [](bool a, bool b) { return (a ? 2 : 1) + (b ? 0 : 10); });
  check("mov.u32 d, 1; bra.uni over; mov.u32 d, 2; over:", [] { return 1; });
  check(".reg .pred p; mov.u32 d, 0; again: add.u32 d, d, a; sub.u32 a, a, 1; setp.gt.s32 p, a, 0; @p bra again;",
        [](Thread t) { return t * (t + 1) / 2; });
  check("targets: .branchtargets zero, one, two; rem.u32 a, a, 3; mov.u32 d, 0; brx.idx a, targets;"
        "two: add.u32 d, d, 100; zero: add.u32 d, d, 1; one: add.u32 d, d, 10;",
        [](Thread t) { return t % 3 == 2 ? 111 : t % 3 == 0 ? 11 : 10; });
  check("mov.u32 d, 1; { .reg .b32 d; mov.u32 d, 2; }", [] { return 1; });
  // These speak to a profiler or to other grids, and leave the thread as it was.
  check("mov.u32 d, a; pmevent 1;", [](u32 a) { return a; });
  check("mov.u32 d, a; griddepcontrol.launch_dependents; griddepcontrol.wait;", [](u32 a) { return a; }, {.sm = 90});
  // A thread that ends early leaves its operand where the result would go.
  for (string leave : {"exit;", "ret;"})
    check(".reg .pred p; setp.lt.u32 p, a, 9; @p " + leave + " mov.u32 d, 99;", [](Thread t) { return t < 9 ? t : 99; });
}

static void calls() {
  check(call32("negate", "a"), [](u32 a) { return -a; });
  check("rem.u32 a, a, 7;" + call32("triangle", "a"), [](Thread t) { return t % 7 * (t % 7 + 1) / 2; });
  check(".reg .b64 f; .reg .pred p; and.b32 d, a, 1; setp.eq.u32 p, d, 0; mov.u64 f, negate; @p ld.global.u64 f, [functions+8];"
        "shape: .callprototype (.param .b32 _) _ (.param .b32 _); rem.u32 a, a, 5;" + call32("f", "a", ", shape"),
        [](Thread t) { return t % 2 ? -(t % 5) : t % 5 * (t % 5 + 1) / 2; });
  check(".param .align 8 .b8 in[16]; .param .align 16 .b8 out[16]; st.param.b8 [in+1], b; st.param.b64 [in+8], a;"
        "call.uni (out), swap, (in); ld.param.v2.b64 {d, a}, [out]; sub.u64 d, d, a;", [](u64 a, s8 b) { return a - b; });
  check("call (d), in_registers, (a, b);", [](u32 a, u32 b) { return a - b; });
  check("call leave_odd; mov.u32 d, 99;", [](Thread t) { return t % 2 ? t : 99; });
}

static void stack() {
  check(".reg .b64 before, p, q; stacksave.u64 before; alloca.u64 p, 24, 16; st.local.u32 [p+20], a;" + call32("triangle", "3") +
        "alloca.u64 q, 8; st.local.u64 [q], 0; ld.local.u32 a, [p+20]; add.u32 d, d, a; stackrestore.u64 before;"
        "stacksave.u64 q; sub.u64 q, q, before; and.b64 p, p, 15; or.b64 p, p, q; cvt.u32.u64 a, p; add.u32 d, d, a;",
        [](u32 a) { return a + 6; });
}

static void system_calls() {
  string allocate = ".reg .b64 p; { .param .b64 size; .param .b64 out; st.param.b64 [size], a; call (out), malloc, (size); ld.param.b64 p, [out]; }";
  check(".reg .b64 a; mov.u64 a, 0x10000000000;" + allocate + "mov.u64 d, p;", [] { return u64(0); }, {.block = {1}});
  check(".reg .b32 t; mov.u32 t, a; { .reg .b64 a; mov.u64 a, 40;" + allocate +
        "st.u32 [p+36], t; bar.sync 0; ld.u32 d, [p+36]; cvt.u32.u64 t, p; and.b32 t, t, 15; add.u32 d, d, t;"
        ".param .b64 block; st.param.b64 [block], p; call free, (block); }", [](Thread t) { return t.index; });
  // vprintf returns how many arguments it took.
  check(R"(.local .align 8 .b8 list[32]; .reg .b64 p;
           st.local.u32 [list], -5; st.local.u64 [list+8], 0xfedcba9876543210; st.local.f64 [list+16], 2.5;
           cvta.global.u64 p, word; st.local.u64 [list+24], p;
           .param .b64 which; .param .b64 values; .param .b32 out;
           cvta.global.u64 p, format; st.param.b64 [which], p; cvta.local.u64 p, list; st.param.b64 [values], p;
           call (out), vprintf, (which, values); ld.param.b32 d, [out];)", [] { return 4; }, {.block = {1}});
}

// These end the kernel, so each runs only when it is asked for.
static void stops() {
  check("mov.u32 d, 0; trap;", [] { return 0; });
  check("mov.u32 d, 0; brkpt; // With no debugger it acts as a trap.", [] { return 0; });
  check(R"(.reg .b64 p; cvta.global.u64 p, claim; mov.u32 d, 0;
           .param .b64 message; .param .b64 file; .param .b32 line; .param .b64 function; .param .b64 width;
           st.param.b64 [message], p; cvta.global.u64 p, word; st.param.b64 [file], p; st.param.b64 [function], p;
           st.param.b32 [line], 1; st.param.b64 [width], 1;
           call __assertfail, (message, file, line, function, width);)", [] { return 0; }, {.block = {1}});
}

void tests() {
  declarations = text("format", "%d %llx %.2f %s 100%%\n") + text("word", "ok") + text("claim", "holds") + R"(
    .extern .func (.param .b64 block) malloc(.param .b64 size);
    .extern .func free(.param .b64 block);
    .extern .func (.param .b32 count) vprintf(.param .b64 which, .param .b64 values);
    .extern .func __assertfail(.param .b64 message, .param .b64 file, .param .b32 line, .param .b64 function, .param .b64 width);

    .func (.param .b32 result) negate(.param .b32 operand) {
      .reg .b32 x; ld.param.b32 x, [operand]; neg.s32 x, x; st.param.b32 [result], x; ret;
    }
    // Each level keeps its operand in a frame of its own.
    .func (.param .b32 result) triangle(.param .b32 operand) {
      .local .u32 kept; .reg .b32 d; .reg .pred p;
      ld.param.b32 d, [operand]; st.local.u32 [kept], d; setp.eq.u32 p, d, 0; @p bra bottom;
      sub.u32 d, d, 1; )" + call32("triangle", "d") + R"(
      { .reg .b32 x; ld.local.u32 x, [kept]; add.u32 d, d, x; }
    bottom:
      st.param.b32 [result], d; ret;
    }
    .func (.param .align 16 .b8 result[16]) swap(.param .align 8 .b8 pair[16]) {
      .reg .b64 x, y; ld.param.s8 x, [pair+1]; ld.param.b64 y, [pair+8]; st.param.v2.b64 [result], {y, x}; ret;
    }
    .func (.reg .b32 result) in_registers(.reg .b32 x, .reg .b32 y) { sub.u32 result, x, y; ret; }
    .func leave_odd() {
      .reg .b32 x; .reg .pred p; mov.u32 x, %tid.x; and.b32 x, x, 1; setp.ne.u32 p, x, 0; @p exit; ret;
    }
    .global .u64 functions[2] = {negate, triangle};
  )";
  branches();
  calls();
  stack();
  system_calls();
  if (!selection.empty())
    stops();
}
