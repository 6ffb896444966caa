// The work-items of a range take one another's indices, so that neighbours differ in another
// dimension than the first.
//
//   const size_t item = get_global_id(0) + get_global_size(0) * get_global_id(1);
//   const size_t id_0 = item / get_global_size(1), id_1 = item % get_global_size(1);
#include "moves/restructure/opencl/opencl_forms.h"
#include "source/other_builds.h"

namespace spillway {

using namespace clang;

void remap_in_opencl(Restructuring &kernel, int dimension) {
  require_nothing_opaque(kernel.accesses);
  const std::string item = kernel.fresh("item");
  const std::map<uint64_t, std::string> names{
      {0, kernel.fresh("id_0")}, {dimension, kernel.fresh(fmt::format("id_{}", dimension))}};
  const Stmt *body = kernel.accesses.frames[0].function->getBody();
  for (const Access &query : kernel.accesses.all)
    require(query.kind != Access::query || query.name == "get_global_size" ||
                (query.name == "get_global_id" && query.site.frame == 0),
            "it asks for its work-group, or a helper asks for its index");
  each_node(body, [&](const Stmt &node) {
    const auto *call = dyn_cast<CallExpr>(&node);
    if (call == nullptr || call->getDirectCallee()->getNameAsString() != "get_global_id") return;
    const auto asked = kernel.ast.other_builds().written_number(*call->getArg(0));
    require(asked.has_value(), "a macro picks the dimension of its index");
    if (names.contains(*asked)) kernel.replace(*call, names.at(*asked));
  });
  kernel.open_body_with(replaced(
      fmt::format("// Neighbouring work-items differ in dimension {0}, which runs through memory.\n"
                  "const size_t {1} = get_global_id(0) - get_global_offset(0) +\n"
                  "{4}{4}get_global_size(0) * (get_global_id({0}) - get_global_offset({0}));\n"
                  "const size_t {2} = get_global_offset(0) + {1} / get_global_size({0});\n"
                  "const size_t {3} = get_global_offset({0}) + {1} % get_global_size({0});",
                  dimension, item, names.at(0), names.at(dimension), kernel.format.step),
      "\n", "\n" + kernel.format.body));
}

} // namespace spillway
