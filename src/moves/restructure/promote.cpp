// A place in memory that a loop keeps updating stays in a register until the loop ends. A compiler
// may not do that unless it knows the pointers to be apart, and that the place is touched at all.
//
//   for (int k = 0; k < n; ++k)      becomes      const bool runs = Tuned && 0 < n;
//     y[i] += a[k] * x[k];                        float y_own = runs ? y[i] : 0;
//                                                 for (int k = 0; k < n; ++k)
//                                                   (Tuned ? y_own : y[i]) += a[k] * x[k];
//                                                 if (runs) y[i] = y_own;
//
// A sum that only some trips add to starts at 0 instead, and is added to memory unless it stays so.
#include "moves/restructure/promote.h"

#include "moves/kernel/coarsen.h"
#include "moves/restructure/counted_for.h"
#include "moves/restructure/opencl/opencl_forms.h"
#include "source/effects.h"

namespace spillway {
namespace {

using namespace clang;

/// An object in memory, and the expressions that name it in a loop.
struct Place {
  Polynomial address;
  QualType type;
  std::vector<const Expr *> names;
  std::vector<const Access *> accesses;
};

bool holds_pointer(QualType type) {
  const RecordDecl *record = type->getBaseElementTypeUnsafe()->getAsRecordDecl();
  return record != nullptr && llvm::any_of(record->fields(), [](const FieldDecl *field) {
           return field->getType()->getBaseElementTypeUnsafe()->isPointerOrReferenceType() ||
                  holds_pointer(field->getType());
         });
}

class Promoter {
public:
  Promoter(Restructuring &kernel, bool starts_sums_at_zero)
      : kernel_(kernel), accesses_(kernel.accesses), symbols_(kernel.symbols),
        starts_sums_at_zero_(starts_sums_at_zero) {}

  Strings promote_all() {
    Strings names;
    for (const Loop &loop : accesses_.loops) {
      before_ = after_ = {};
      runs_.clear();
      for (const Access &access : accesses_.in(loop.accesses)) try {
          if (!is_candidate(access, loop)) continue;
          promote(place_of(access, loop), loop);
          if (const std::string name = name_of(accesses_, access.address); !contains(names, name))
            names.push_back(name);
        } catch (const Refusal &refusal) {
          reason = refusal.what();
        }
      if (!after_.empty()) kernel_.surround(loop.site, before_, after_);
    }
    return names;
  }

  std::string reason;

private:
  bool is_candidate(const Access &access, const Loop &loop) const {
    return loop.site.frame == 0 && access.kind == Access::write && access.storage >= 0 &&
           !accesses_.is_local(access) && !access.type.isVolatileQualified() &&
           !done_.contains(&access) &&
           !accesses_.varies_in(access.address, accesses_.number_of(loop));
  }

  int64_t size_of(QualType type) const {
    return kernel_.ast.context.getTypeSizeInChars(type).getQuantity();
  }

  static const Expr *name_in(const Access &access) {
    const Expr *name = access.kind == Access::read ? dyn_cast<Expr>(access.site.node)
                                                   : changed_by(*access.site.node);
    return access.site.frame == 0 && name != nullptr && name->getType()->isArithmeticType()
               ? name
               : nullptr;
  }

  /// The object that a helper is given, or that is copied whole.
  Place whole_object(const Access &written, const Loop &loop) const {
    Place place;
    for (const Evaluated &one : accesses_.evaluated) {
      const auto *name = dyn_cast<Expr>(one.site.node);
      const auto offset = (written.address - one.value).number();
      if (one.site.frame != 0 || !loop.accesses.holds(one.position) || !name->isLValue() ||
          !isa<ArraySubscriptExpr, UnaryOperator>(name) || name->getType()->isArrayType() ||
          !offset || *offset < 0 || *offset >= size_of(name->getType()))
        continue;
      if (place.names.empty()) place = {one.value, name->getType().getUnqualifiedType()};
      if (one.value == place.address) place.names.push_back(name);
    }
    const auto is_part = [](const Stmt *part, const Stmt *whole) {
      return any_node(whole, [&](const Stmt &node) { return &node == part; });
    };
    const bool has_other_ways = llvm::any_of(accesses_.evaluated, [&](const Evaluated &one) {
      return one.site.frame == 0 && loop.accesses.holds(one.position) &&
             is_part(one.site.node, loop.site.node) &&
             symbols_.storage_of(one.value) == written.storage &&
             llvm::none_of(place.names, [&](const Expr *name) {
               return is_part(one.site.node, name) || is_part(name, one.site.node);
             });
    });
    require(!place.names.empty() && !has_other_ways &&
                place.type.isTrivialType(kernel_.ast.context),
            "a helper updates memory that the kernel's loop does not name");
    return place;
  }

  /// Whether the access goes to the register too, once the place's names stand for that.
  bool follows_its_name(const Access &access, const Place &place) const {
    const Stmt *seen = accesses_.seen_from(access.site, 0);
    const Stmt *target =
        access.site.frame == 0 && access.changes_memory() && changed_by(*seen) != nullptr
            ? changed_by(*seen)
            : seen;
    const bool has_name =
        any_node(target, [&](const Stmt &node) { return contains(place.names, &node); });
    require(access.site.frame == 0 || !has_name ||
                (accesses_.storage_of(access)->is_argument &&
                 !any_node(seen,
                           [](const Stmt &node) {
                             if (!isa<Expr>(node)) return false;
                             const QualType type = cast<Expr>(node).getType();
                             return holds_pointer(type->isPointerType() ? type->getPointeeType()
                                                                        : type);
                           })),
            "a helper may get at its loop's element in two ways");
    return has_name;
  }

  Place place_of(const Access &written, const Loop &loop) const {
    Place place{written.address, written.type.getUnqualifiedType()};
    for (const Access &access : accesses_.in(loop.accesses))
      if (access.touches_memory() && access.address == written.address)
        place.names.push_back(name_in(access));
    if (contains(place.names, nullptr)) place = whole_object(written, loop);
    for (const Access &access : accesses_.in(loop.accesses)) {
      if (access.kind == Access::opaque || access.kind == Access::barrier ||
          access.kind == Access::collective || access.kind == Access::assertion)
        throw Refusal("the loop at line {} has a barrier, or what may look at memory",
                      accesses_.line_of(loop.site));
      if (!access.touches_memory() || access.storage != written.storage) continue;
      const auto offset = (access.address - place.address).number();
      const bool is_beside =
          offset && (*offset >= size_of(place.type) || *offset + access.bytes <= 0);
      require(follows_its_name(access, place) != is_beside,
              "a helper gets at its loop's element in another way, or goes past it");
      if (is_beside) continue;
      if (!offset || *offset < 0 || *offset + access.bytes > size_of(place.type) ||
          access.kind == Access::atomic ||
          (place.type->isScalarType() &&
           !kernel_.ast.context.hasSameUnqualifiedType(access.type, place.type)))
        throw Refusal("the loop at line {} may touch its element of `{}` in another way too",
                      accesses_.line_of(loop.site), name_of(accesses_, place.address));
      place.accesses.push_back(&access);
    }
    return place;
  }

  /// The thread has written there on its way to the loop.
  bool is_owned(const Access &written, const Loop &loop) const {
    for (const Access &earlier : llvm::reverse(accesses_.in({0, loop.accesses.first}))) {
      if (earlier.kind > Access::query) return false;
      if (earlier.kind == Access::write && earlier.address == written.address &&
          earlier.bytes == written.bytes && accesses_.encloses(earlier.scope, loop.scope))
        return true;
    }
    return false;
  }

  bool is_written_in_each_trip(const Access &written, const Place &place, const Loop &loop) const {
    return llvm::any_of(place.accesses, [&](const Access *one) {
      return one->kind == Access::write && one->address == written.address &&
             accesses_.scopes[one->scope].loop == accesses_.number_of(loop) &&
             accesses_.conditions(one->scope, loop.scope).empty();
    });
  }

  /// The loop's test before its first trip.
  std::string first_test(const Loop &loop) const {
    if (const auto *plain = dyn_cast<WhileStmt>(loop.site.node);
        plain != nullptr && plain->getConditionVariable() == nullptr &&
        EffectReader(kernel_.ast).of(plain->getCond()).is_pure())
      return "(" + kernel_.text_of(*plain->getCond()) + ")";
    const auto head = counted_for(loop);
    require(head && kernel_.means_the_same_before(*head->start, loop) &&
                kernel_.means_the_same_before(head->bound(), loop),
            "whether its loop runs at all cannot be asked before that");
    const Expr &start = *head->start->IgnoreParenImpCasts();
    const QualType type = head->counter->getType();
    const bool keeps_value = isa<IntegerLiteral>(start) ||
                             kernel_.ast.context.hasSameUnqualifiedType(start.getType(), type);
    return fmt::format(
        "{}{} {} {}", keeps_value ? "" : "(" + kernel_.type_text(*head->test->getLHS(), type) + ")",
        kernel_.operand_text(*head->start), head->test->getOpcodeStr().str(),
        kernel_.text_of(head->bound()));
  }

  /// Nothing in the loop looks at the sum but its own updates.
  bool is_only_added_to(const Place &place, const Loop &loop) const {
    return place.type->isArithmeticType() && !place.type->isBooleanType() &&
           llvm::all_of(place.names, [&](const Expr *name) {
             const Stmt *update = accesses_.parent_of({name, 0});
             const auto *sum = dyn_cast<CompoundAssignOperator>(update);
             const bool adds =
                 sum != nullptr
                     ? sum->getLHS() == name &&
                           (sum->getOpcode() == BO_AddAssign || sum->getOpcode() == BO_SubAssign) &&
                           sum->getComputationResultType()->isIntegerType() ==
                               place.type->isIntegerType()
                     : changed_by(*update) == name && isa<UnaryOperator>(update);
             const Stmt *outer = accesses_.parent_of({update, 0});
             return adds && loop.is_regular &&
                    (isa<CompoundStmt>(outer) || body_of_loop(*outer) == update ||
                     (isa<IfStmt>(outer) && cast<IfStmt>(outer)->getCond() != update));
           });
  }

  void promote(const Place &place, const Loop &loop) {
    std::map<int64_t, const Access *> written;
    Premises premises;
    for (const Access *own : place.accesses) {
      if (own->kind != Access::write) continue;
      written.emplace(*(own->address - place.address).number(), own);
      for (const Access &other : accesses_.in(loop.accesses))
        if (other.touches_memory() && other.storage != own->storage && !accesses_.is_local(other))
          premises.keep_apart(accesses_, *own, other);
    }
    require(!any_node(body_of_loop(*loop.site.node), llvm::IsaPred<ReturnStmt>),
            "its loop may return");
    require(llvm::none_of(kernel_.accesses_in_head(loop),
                          [&](const Access *one) {
                            return one->changes_memory() && !accesses_.is_local(*one);
                          }),
            "the head of its loop stores");
    require(kernel_.means_the_same_before(*place.names[0], loop),
            "the place that its loop updates has no name before that");
    const auto all_written = [&](const auto &test) {
      return llvm::all_of(llvm::make_second_range(written), test);
    };
    const bool is_own = all_written([&](const Access *one) { return is_owned(*one, loop); });
    const bool is_exact = is_own || all_written([&](const Access *one) {
                            return is_written_in_each_trip(*one, place, loop);
                          });
    const bool is_floating = !place.type->isIntegerType();
    require(is_exact || (is_only_added_to(place, loop) && (starts_sums_at_zero_ || !is_floating)),
            "only some trips of its loop update memory");
    const std::string text = kernel_.text_of(*place.names[0]);
    const std::string type = kernel_.type_text(*place.names[0], place.type);
    const std::string test = is_own || !is_exact ? "" : first_test(loop);
    std::vector<std::string> paths;
    for (const auto &[offset, access] : written) {
      const auto path = accesses_.path_to(place.type, offset);
      require(path.has_value(), "its loop updates a member that the kernel cannot name");
      paths.push_back(*path);
    }
    for (const Expr *name : place.names) kernel_.span_of(*name);
    kernel_.test(premises);
    if (!is_exact) kernel_.test_types(loop.accesses);
    if (!is_exact && is_floating) kernel_.reorders();
    write(place, text, type, test, is_exact ? paths : Strings{}, first_store(place, loop));
  }

  /// `y[i] = 0;` just before the loop.
  const BinaryOperator *first_store(const Place &place, const Loop &loop) const {
    for (const Access &earlier : llvm::reverse(accesses_.in({0, loop.accesses.first}))) {
      if (accesses_.is_local(earlier) || earlier.kind == Access::query) continue;
      const auto *store = dyn_cast<BinaryOperator>(earlier.site.node);
      const bool is_next_to_loop =
          earlier.kind == Access::write && earlier.address == place.address &&
          earlier.site.frame == 0 && store != nullptr && store->getOpcode() == BO_Assign &&
          accesses_.parent_of(earlier.site) == accesses_.parent_of(loop.site) &&
          accesses_.conditions(earlier.scope) ==
              accesses_.conditions(accesses_.scopes[accesses_.scopes[loop.scope].parent].parent);
      return is_next_to_loop && place.type->isArithmeticType() &&
                     kernel_.ast.context.hasSameUnqualifiedType(earlier.type, place.type) &&
                     kernel_.ast.span(store->getSourceRange())
                 ? store
                 : nullptr;
    }
    return nullptr;
  }

  /// With no `paths`, it is a sum that starts at 0.
  void write(const Place &place, const std::string &text, const std::string &type,
             const std::string &test, const Strings &paths, const BinaryOperator *store) {
    const std::string &flag = kernel_.flag();
    const std::string own = kernel_.fresh_for(place.address, "", "_own");
    if (!test.empty() && runs_.empty())
      before_.push_back(
          fmt::format("const bool {} = {} && {};", runs_ = kernel_.fresh("runs"), flag, test));
    const std::string &when = test.empty() ? flag : runs_;
    const bool is_number =
        isa<BuiltinType>(place.type.getTypePtr()) && match("^[a-z ]+$", type).size() == 1;
    if (store != nullptr) {
      kernel_.surround({store, 0}, {fmt::format("{} {} = 0;", type, own)}, {});
      kernel_.replace_if_tuned(*store->getLHS(), own);
    } else {
      before_.push_back(paths.empty() ? fmt::format("{} {} = 0;", type, own)
                                      : fmt::format("{} {} = {} ? {} : {};", type, own, when, text,
                                                    is_number ? "0" : type + "()"));
    }
    if (paths.empty())
      after_.push_back(fmt::format("if ({0} && {1} != 0) {2} += {1};", flag, own, text));
    for (const std::string &path : paths)
      after_.push_back(fmt::format("if ({0}) {1}{3} = {2}{3};", when,
                                   path.empty() || text[0] != '*' ? text : "(" + text + ")", own,
                                   path));
    for (const Expr *name : place.names) kernel_.replace_if_tuned(*name, own);
    done_.insert(place.accesses.begin(), place.accesses.end());
  }

  Restructuring &kernel_;
  const Accesses &accesses_;
  const Symbols &symbols_;
  bool starts_sums_at_zero_;
  std::set<const Access *> done_;
  Strings before_;
  Strings after_;
  std::string runs_;
};

void write(Restructuring &kernel, const std::vector<int64_t> &parameters) {
  if (Proposals notes; kernel.evidence.language == Language::opencl)
    return require(!promote_in_opencl(kernel, notes).empty(), "no accumulator is left in memory");
  Promoter promoter(kernel, parameters.at(0) == 1);
  require(!promoter.promote_all().empty(), "no accumulator is left in memory");
  kernel.request.advantages.emplace_back("accumulators in registers");
}

Proposals propose_promotion(const Evidence &evidence) {
  Proposals proposals;
  const Draft draft(evidence);
  for (const bool at_zero : {false, true}) {
    // OpenCL's form always keeps the order of a sum.
    if (at_zero && evidence.language == Language::opencl) break;
    Strings names;
    bool reorders = false;
    survey(draft, [&](Restructuring &kernel) {
      if (evidence.language == Language::opencl) {
        names = promote_in_opencl(kernel, proposals);
        return;
      }
      Promoter promoter(kernel, at_zero);
      names = promoter.promote_all();
      reorders = kernel.move_class == MoveClass::reordered;
      if (at_zero && names.empty() && !promoter.reason.empty()) proposals.refuse(promoter.reason);
    });
    if (!names.empty() && reorders == at_zero)
      offer(proposals, draft, write,
            step_of(moves::promote, evidence, {at_zero ? 1 : 0},
                    fmt::format("{} `{}` in registers", at_zero ? "sum" : "keep",
                                join(names, "`, `"))));
  }
  return proposals;
}

/// Several elements a thread share their loads only once their sums are in registers.
Proposals propose_with_tiles(const Evidence &evidence) {
  constexpr size_t most_tiles = 4;
  Proposals proposals = propose_promotion(evidence);
  if (proposals.schedules.empty() || rank_of(evidence.main_launch().geometry.block) == 1)
    return proposals;
  const Schedule promotion = proposals.schedules[0];
  for (const Schedule &tile : propose(moves::coarsen, evidence).schedules)
    if (Schedule both = promotion; is_tile(tile[0]) && proposals.schedules.size() <= most_tiles) {
      append(both, tile);
      proposals.add(both);
    }
  return proposals;
}

} // namespace

std::vector<Schedule> promotions(const Evidence &evidence) {
  return propose_promotion(evidence).schedules;
}

Draft promoted(const Evidence &evidence, const Schedule &promotion) {
  Draft draft(evidence);
  moves::promote.apply(draft, promotion);
  draft.parse();
  return draft;
}

const Move moves::promote{.name = "promote",
                          .needs = "loop that keeps updating one place in memory",
                          .phase = Phase::promotion,
                          .languages = languages(Language::cuda, Language::opencl),
                          .propose = propose_with_tiles,
                          .apply = apply_restructuring<write>};

} // namespace spillway
