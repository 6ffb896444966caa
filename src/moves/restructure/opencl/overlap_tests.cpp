#include "moves/restructure/opencl/overlap_tests.h"

#include "source/effects.h"

namespace spillway {
namespace {

using namespace clang;

constexpr const char *outside_text =
    R"(// Whether `bytes` at `place` lie outside all numbers from the address `first` to `last`.
{0}
bool {1}(size_t place, size_t bytes, size_t first, size_t last) {{
  return (place + bytes <= first && place + bytes <= last) ||
         (place >= first + sizeof(long) && place >= last + sizeof(long));
}}
)";

CountedFor head_of(const Restructuring &kernel, const Loop &loop) {
  const auto head = counted_for(loop);
  const auto counter = counter_of(kernel.accesses, loop);
  if (!head || !counter || loop.site.frame != 0 || !loop.is_regular ||
      head->test->getOpcode() != BO_LT || !is_only_read(*head->counter, head->node->getBody()) ||
      !kernel.means_the_same_before(*head->start, loop) ||
      !kernel.means_the_same_before(head->bound(), loop))
    throw Refusal("the loop at line {} does not count up to a bound that it leaves alone",
                  kernel.accesses.line_of(loop.site));
  return *head;
}

} // namespace

OverlapTests::OverlapTests(Restructuring &kernel, const Loop &loop)
    : head(head_of(kernel, loop)), kernel_(kernel), accesses_(kernel.accesses), loop_(loop),
      steps_by_one_(counter_of(accesses_, loop)->stride() == 1) {}

std::string OverlapTests::as_counter(const std::string &text) const {
  if (text == "0" && head.counter->getType()->isSpecificBuiltinType(BuiltinType::Int)) return text;
  return fmt::format("({}){}", kernel_.type_text(*head.test->getLHS(), head.counter->getType()),
                     text);
}

std::string OverlapTests::address_at(const Expr &element, const std::string &counter) const {
  Edits edits;
  each_node(&element, [&](const Stmt &node) {
    if (isa<DeclRefExpr>(node) && cast<DeclRefExpr>(node).getDecl() == head.counter)
      append_new(edits, {{written_out(kernel_.ast.spelling(node.getBeginLoc())), counter}});
  });
  return "(size_t)&" + text_with_edits(kernel_.ast.texts, kernel_.span_of(element), edits);
}

void OverlapTests::add(const Access &other, const std::string &place, int64_t count) {
  const int number = accesses_.number_of(loop_);
  const Expr *element = element_of(other);
  const auto stride = other.address.coefficient_of(loop_.trip);
  // Between two trips, a subscript that falls may pass below 0.
  const auto rises = [&] {
    return llvm::all_of(stride->terms(), [](auto &term) { return term.coefficient > 0; });
  };
  if (element == nullptr || accesses_.scopes[other.scope].loop != number ||
      !accesses_.conditions(other.scope, loop_.scope).empty() || !stride ||
      accesses_.varies_in(*stride, number) ||
      accesses_.varies_in(other.address.without(loop_.trip), number) ||
      !(steps_by_one_ || rises()) ||
      !kernel_.means_the_same_before(*element, loop_, head.counter) ||
      llvm::any_of(accesses_.made_by(element, 0), [&](const Access *one) {
        return one->touches_memory() && !accesses_.is_local(*one) && one->address != other.address;
      }))
    throw Refusal("the kernel cannot test before its loop what line {} will touch",
                  accesses_.line_of(other.site));
  const std::string name =
      unused_name(kernel_.evidence.texts(), kernel_.evidence.source.identifier + "_misses");
  kernel_.define(name, fmt::format(outside_text, kernel_.evidence.dialect().inline_function, name));
  const std::string test =
      listed(kernel_.format.step + kernel_.format.step, name + "(",
             {"(size_t)&" + place,
              fmt::format("{}sizeof {}", count == 1 ? "" : fmt::format("{} * ", count), place),
              address_at(*element, as_counter(kernel_.operand_text(*head.start))),
              address_at(*element, as_counter("(" + kernel_.operand_text(head.bound()) + " - 1)"))},
             ")");
  if (!contains(all, test)) all.push_back(test);
}

std::string OverlapTests::text() const {
  const std::string start = "\n" + kernel_.format.step + kernel_.format.step;
  return start + join(all, " &&" + start);
}

bool may_overlap(const Accesses &accesses, const Access &written, const Access &other) {
  if (!other.touches_memory() || accesses.is_local(other)) return false;
  if (written.storage == other.storage || other.storage < 0) return true;
  return llvm::none_of(std::array{&written, &other}, [&](const Access *one) {
    const Storage &storage = *accesses.storage_of(*one);
    return storage.is_restrict || storage.is_constant ||
           storage.kind != accesses.storage_of(written)->kind;
  });
}

const Expr *element_of(const Access &access) {
  if (access.site.frame != 0 || access.kind > Access::write) return nullptr;
  const Expr *element = access.kind == Access::read ? dyn_cast<Expr>(access.site.node)
                                                    : changed_by(*access.site.node);
  return element != nullptr && element->getType()->isRealType() ? element : nullptr;
}

} // namespace spillway
