// Runs PTX on edge inputs and compares each result with a reference that follows the PTX ISA.
//
//   check("add.s32 d, a, b;", [](s32 a, s32 b) -> s32 { return s64(a) + b; });
//
// The reference's parameters give the types of the registers a, b, c and e, and its result that of
// d. It returns an empty optional where the ISA leaves the result open. Any NaN matches any other.
// The code may also use `mine`, a generic address of 64 zeroed bytes of global memory for each
// thread, and `first`, which is thread 0's.
//
// A program defines tests(). With the argument --print it writes its kernels as one module instead
// of running them, and with any other argument it runs only the checks that contain that text.
#pragma once
#include "cuda_driver.h"
#include "values.h"
#include <functional>
#include <optional>
#include <utility>

template <class T> using Maybe = std::optional<T>;

struct Setup {
  // The oldest architecture that has the instruction. On older ones the check is left out.
  int sm = 70;
  // How far a result may be off: by the larger of these two.
  double relative_error = 0, absolute_error = 0;
  // The launch, for a reference that takes a Thread.
  Extent grid = {1}, block = {64};
  unsigned dynamic_shared = 0;
};

struct Operand {
  // 1 for a predicate.
  int bits;
  std::vector<u64> edges;
};

struct Check {
  string code;
  Setup setup;
  std::vector<Operand> inputs;
  int result_bits;
  // Given the inputs and the device's result, returns the expected result if they disagree.
  std::function<Maybe<u64>(const u64 *, u64)> objection;
};

void tests();
// Functions and variables for the module of each later check.
inline string declarations;
// The program's argument.
inline string selection;

namespace harness {

constexpr int OPERANDS = 4, SCRATCH_BYTES = 64, MOST_THREADS = 4096, NEWEST_SM = 90;
inline int sm = NEWEST_SM, checks, failures;

inline string header() { return ".version 8.3\n.target sm_" + std::to_string(sm) + "\n.address_size 64\n"; }

inline string kernel(const Check &check, const string &name) {
  auto declare = [](int bits, const string &name) {
    return (bits == 1 ? ".reg .pred " : ".reg .b" + std::to_string(std::max(bits, 16)) + " ") + name + ";\n";
  };
  string text = ".visible .entry " + name + R"((.param .u64 slots, .param .u64 scratch) {
    .reg .b32 %index, %r<2>; .reg .b64 %slot, mine, first;
    mov.u32 %index, %ctaid.z;
  )";
  for (auto [size, index] : {std::pair{"%nctaid.y", "%ctaid.y"}, {"%nctaid.x", "%ctaid.x"}, {"%ntid.z", "%tid.z"},
                             {"%ntid.y", "%tid.y"}, {"%ntid.x", "%tid.x"}})
    text += string("mov.u32 %r0, ") + size + "; mov.u32 %r1, " + index + "; mad.lo.u32 %index, %index, %r0, %r1;\n";
  text += "ld.param.u64 %slot, [slots]; mad.wide.u32 %slot, %index, " + std::to_string(8 * OPERANDS) + ", %slot;\n";
  text += "ld.param.u64 first, [scratch]; mad.wide.u32 mine, %index, " + std::to_string(SCRATCH_BYTES) + ", first;\n";
  for (size_t i = 0; i < check.inputs.size(); i++) {
    string name(1, "abce"[i]), address = ", [%slot+" + std::to_string(8 * i) + "];\n";
    int bits = check.inputs[i].bits;
    text += declare(bits, name);
    text += bits == 1 ? "ld.b32 %r0" + address + "setp.ne.u32 " + name + ", %r0, 0;\n"
                      : "ld.b" + std::to_string(bits) + " " + name + address;
  }
  text += declare(check.result_bits, "d") + "{\n" + check.code + "\n}\n";
  text += check.result_bits == 1 ? "selp.u32 %r0, 1, 0, d; st.b8 [%slot], %r0;"
                                 : "st.b" + std::to_string(check.result_bits) + " [%slot], d;";
  return text + "\nret;\n}\n";
}

// Every combination of the edges, or a fixed sample if they are too many. Sets the launch.
inline std::vector<u64> combinations(Check &check) {
  Setup &setup = check.setup;
  u64 all = 1, random = 1;
  for (const Operand &input : check.inputs)
    all *= input.edges.size();
  if (all)
    setup.grid = {unsigned((std::min<u64>(all, MOST_THREADS) - 1) / setup.block.count() + 1)};
  std::vector<u64> slots(setup.grid.count() * setup.block.count() * OPERANDS);
  for (size_t thread = 0; thread < slots.size() / OPERANDS; thread++) {
    random = random * 6364136223846793005 + 1442695040888963407;
    u64 choice = all > MOST_THREADS ? random >> 24 : thread;
    for (size_t i = 0; i < check.inputs.size(); i++) {
      const auto &edges = check.inputs[i].edges;
      slots[thread * OPERANDS + i] = edges.empty() ? thread : edges[choice % edges.size()];
      choice /= std::max<size_t>(edges.size(), 1);
    }
  }
  return slots;
}

inline void run(Check check) {
  if (selection == "--print") {
    printf("%s%s", std::exchange(declarations, "").c_str(), kernel(check, "test" + std::to_string(checks++)).c_str());
    return;
  }
  if (check.setup.sm > sm || check.code.find(selection) == string::npos)
    return;
  checks++;
  current_code = check.code;
  std::vector<u64> inputs = combinations(check), results(inputs.size());
  size_t threads = inputs.size() / OPERANDS, bytes = inputs.size() * sizeof(u64);
  Buffer slots(inputs.data(), bytes), scratch(nullptr, threads * SCRATCH_BYTES);
  void *arguments[] = {&slots.address, &scratch.address};
  const Setup &setup = check.setup;
  launch(header() + declarations + kernel(check, "test"), setup.grid, setup.block, setup.dynamic_shared, arguments);
  call("cuMemcpyDtoH_v2", results.data(), slots.address, bytes);

  for (size_t thread = 0; thread < threads; thread++) {
    const u64 *operands = &inputs[thread * OPERANDS];
    u64 result = results[thread * OPERANDS] & ~u64(0) >> (64 - std::max(check.result_bits, 8));
    if (Maybe<u64> expected = check.objection(operands, result)) {
      printf("%s\n ", check.code.c_str());
      for (size_t i = 0; i < check.inputs.size(); i++)
        printf(" %c = %#lx,", "abce"[i], operands[i]);
      printf(" d = %#lx instead of %#lx\n", result, *expected);
      failures++;
      return;
    }
  }
}

template <class T> bool matches(T expected, T result, const Setup &setup) {
  if constexpr (IS_PAIR<T>) {
    return matches(expected.low, result.low, setup) && matches(expected.high, result.high, setup);
  } else if constexpr (IS_FLOAT<T>) {
    double wanted = expected, got = result;
    double error = std::max(setup.relative_error * std::fabs(wanted), setup.absolute_error);
    if (std::isnan(wanted))
      return std::isnan(got);
    if (error > 0 && std::isfinite(wanted) && std::fabs(got - wanted) <= error)
      return true;
  }
  return to_bits(expected) == to_bits(result);
}

template <class T> constexpr int BITS = std::is_same_v<T, bool> ? 1 : WIDTH<T>;

template <class Result, class... Inputs, size_t... I>
void run_typed(const string &code, std::function<Result(Inputs...)> reference, Setup setup, std::index_sequence<I...>) {
  using T = typename decltype(std::optional(std::declval<Result>()))::value_type;
  auto objection = [&](const u64 *operands, u64 result) -> Maybe<u64> {
    Maybe<T> expected = reference(from_bits<Inputs>(operands[I])...);
    fesetround(FE_TONEAREST);
    if (expected && !matches(*expected, from_bits<T>(result), setup))
      return to_bits(*expected);
    return {};
  };
  run({code, setup, {{BITS<Inputs>, edges<Inputs>()}...}, BITS<T>, objection});
}

template <class Result, class... Inputs>
void run_typed(const string &code, std::function<Result(Inputs...)> reference, Setup setup) {
  run_typed(code, reference, setup, std::index_sequence_for<Inputs...>());
}

} // namespace harness

void check(const string &code, auto reference, Setup setup = {}) {
  harness::run_typed(code, std::function(reference), setup);
}

int main(int count, char **arguments) {
  selection = count > 1 ? arguments[1] : "";
  if (selection == "--print") {
    printf("%s", harness::header().c_str());
    tests();
    return 0;
  }
  harness::sm = std::min(open_device(), harness::NEWEST_SM);
  tests();
  printf("%d of %d checks passed\n", harness::checks - harness::failures, harness::checks);
  return harness::failures || !harness::checks;
}
