#include "source/kernel_lambda.h"

#include "machine/symbol.h"

namespace spillway {

SourceKernel as_lambda(const SourceKernel &kernel) {
  const KernelLambda &lambda = *kernel.lambda;
  SourceKernel view{.symbol = kernel.symbol,
                    .identifier = kernel.identifier,
                    .name = lambda.body ? std::optional(lambda.place) : std::nullopt,
                    .places = {lambda.place},
                    .lambda = kernel.lambda,
                    .is_lambda = true,
                    .routine = lambda.routine,
                    .parameters = lambda.parameters,
                    .sites = kernel.sites,
                    .launches = kernel.launches};
  view.body = lambda.body.value_or(Span{});
  view.can_move_body = lambda.body.has_value();
  return view;
}

bool shares_its_template(const SourceModel &model, const SourceKernel &kernel) {
  if (kernel.lambda == nullptr || !kernel.lambda->routine) return false;
  return !kernel.name || kernel.name->file != kernel.lambda->place.file ||
         std::ranges::any_of(model.kernels, [&](const SourceKernel &other) {
           return other.name == kernel.name &&
                  (other.lambda == nullptr || other.lambda->place != kernel.lambda->place);
         });
}

std::string display_name(const SourceModel &model, const std::string &symbol) {
  const SourceKernel *kernel = model.find(symbol);
  return kernel != nullptr && kernel->lambda != nullptr ? kernel->lambda->name : name_of(symbol);
}

bool kernel_matches(const SourceModel &model, const std::string &pattern,
                    const std::string &symbol) {
  return kernel_matches(pattern, symbol) ||
         (names_a_line(pattern) && kernel_matches(pattern, display_name(model, symbol)));
}

} // namespace spillway
