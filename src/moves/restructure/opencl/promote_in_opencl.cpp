// A loop's one accumulator in memory stays in a register for a stretch of trips. The stretch is the
// whole loop, unless the loop may also read that element: then it is one trip.
//
//   const bool is_apart = k_misses((size_t)&y[i], sizeof y[i], (size_t)&x[0], (size_t)&x[n - 1]);
//   for (int from = 0, to; from < n; from = to) {
//     to = is_apart ? n : from + 1;
//     float y_own = y[i];
//     for (int j = from; j < to; j++) y_own += a[i * n + j] * x[j];
//     y[i] = y_own;
//   }
#include "moves/restructure/opencl/opencl_forms.h"
#include "moves/restructure/opencl/overlap_tests.h"
#include "source/other_builds.h"

namespace spillway {
namespace {

using namespace clang;

/// The expressions that name the element. Adds the tests of all else that the loop reads.
std::vector<const Expr *> names_of(Restructuring &kernel, const Loop &loop, const Access &written,
                                   OverlapTests &tests) {
  const Accesses &accesses = kernel.accesses;
  const Expr &first = *element_of(written);
  std::vector<const Expr *> names;
  for (const Access &access : accesses.in(loop.accesses)) {
    require(access.kind <= Access::query && access.kind != Access::atomic,
            "its loop has a barrier, an atomic, or what may look at memory");
    if (!access.touches_memory() || accesses.is_local(access)) continue;
    if (access.address == written.address && element_of(access) != nullptr &&
        kernel.text_of(*element_of(access)) == kernel.text_of(first)) {
      require(llvm::is_contained(accesses.made_by(tests.head.node->getBody(), 0), &access),
              "the head of its loop names the accumulator");
      names.push_back(element_of(access));
      continue;
    }
    require(access.kind == Access::read, "its loop stores to more than one element");
    if (!may_overlap(accesses, written, access)) continue;
    require(&access < &written, "its loop reads memory after it has updated its accumulator");
    tests.add(access, kernel.text_of(first), 1);
  }
  return names;
}

void promote(Restructuring &kernel, const Loop &loop, const Access &written) {
  const Accesses &accesses = kernel.accesses;
  require(element_of(written) != nullptr &&
              accesses.conditions(written.scope, loop.scope).empty() &&
              kernel.means_the_same_before(*element_of(written), loop),
          "only some trips of its loop update memory, or a helper does");
  const Expr &element = *element_of(written);
  OverlapTests tests(kernel, loop);
  const CountedFor &head = tests.head;
  const std::vector<const Expr *> names = names_of(kernel, loop, written, tests);
  require(counter_of(accesses, loop)->stride() == 1 && !leaves_counter(accesses, loop, head) &&
              llvm::none_of(accesses.made_by(&element, 0),
                            [&](const Access *one) {
                              return one->touches_memory() && !accesses.is_local(*one) &&
                                     one->address != written.address;
                            }),
          "its loop takes larger steps or leaves its counter, or memory picks its accumulator");
  const std::string text = kernel.text_of(element);
  const std::string own = kernel.fresh_for(written.address, "", "_own");
  const std::string load =
      fmt::format("{} {} = {};", kernel.type_text(element, element.getType()), own, text);
  const std::string from = kernel.fresh("from");
  const std::string to = kernel.fresh("to");
  const std::string bound = kernel.operand_text(head.bound());
  const std::string type = kernel.type_text(*head.test->getLHS(), head.counter->getType());
  Strings before;
  std::string end = bound;
  if (!tests.all.empty()) {
    const std::string flag = kernel.fresh("is_apart");
    before = {fmt::format("const bool {} ={};", flag, tests.text())};
    end = fmt::format("{} ? {} : {} + 1", flag, bound, from);
  }
  const std::string stretches = fmt::format("for ({0} {1} = {2}, {3}; {1} < {4}; {1} = {3})", type,
                                            from, kernel.text_of(*head.start), to, bound);
  for (const Expr *name : names) kernel.replace(*name, own);
  kernel.replace(*head.start, from);
  kernel.replace(head.bound(), to);
  kernel.nest(loop.site, before, stretches, {fmt::format("{} = {};", to, end), load},
              {fmt::format("{} = {};", text, own)});
}

} // namespace

Strings promote_in_opencl(Restructuring &kernel, Proposals &notes) {
  const Accesses &accesses = kernel.accesses;
  Strings arrays;
  for (const Loop &loop : accesses.loops) {
    const int number = accesses.number_of(loop);
    const auto inside = accesses.in(loop.accesses);
    const auto *const written = llvm::find_if(inside, [&](const Access &one) {
      return one.kind == Access::write && one.storage >= 0 && !accesses.is_local(one) &&
             !one.type.isVolatileQualified() && accesses.scopes[one.scope].loop == number &&
             !accesses.varies_in(one.address, number);
    });
    const Edits edits = kernel.edits;
    const auto definitions = kernel.definitions;
    if (written != inside.end()) try {
        promote(kernel, loop, *written);
        if (const std::string name = name_of(accesses, written->address); !contains(arrays, name))
          arrays.push_back(name);
      } catch (const Refusal &refusal) {
        kernel.edits = edits;
        kernel.definitions = definitions;
        notes.refuse(refusal.what());
      }
  }
  return arrays;
}

} // namespace spillway
