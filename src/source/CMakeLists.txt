# C++ AMP's plugin for Clang uses it too.
add_library(spillway_amp_front_end STATIC
  amp/dependencies.cpp amp/encodings.cpp amp/errors.cpp amp/front_end.cpp amp/implied_names.cpp
  amp/kernels.cpp amp/repair_log.cpp amp/repairs.cpp amp/rules.cpp amp/source_text.cpp amp/spellings.cpp
  amp/syntax.cpp amp/visual_cpp.cpp amp/visual_cpp_macros.cpp amp/words.cpp)
target_include_directories(spillway_amp_front_end PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(spillway_amp_front_end PUBLIC spillway_warnings llvm_headers)
target_precompile_headers(spillway_amp_front_end PRIVATE <clang/AST/ASTContext.h> <clang/AST/Attr.h>
                          <clang/AST/ExprCXX.h> <clang/Basic/SourceManager.h> <llvm/Support/JSON.h>)

file(GLOB accesses CONFIGURE_DEPENDS accesses/*.cpp)
spillway_layer(source
  SOURCES ${accesses}
          amp_kernels.cpp ast.cpp body.cpp budget_pragmas.cpp directives.cpp effects.cpp firmness.cpp
          float_layouts.cpp integer_aliases.cpp kernel_body.cpp kernel_head.cpp kernel_lambda.cpp lambda_reader.cpp
          lane_switches.cpp launch_site.cpp local_values.cpp other_builds.cpp outline.cpp
          parse.cpp preamble.cpp program.cpp promotions.cpp reach.cpp rebindings.cpp source_loop.cpp terms.cpp roots.cpp fallbacks.cpp
          tokens.cpp unused_work.cpp value_proofs.cpp
          kernel_uses.cpp launch_survey.cpp unchanged_object.cpp wrapper_arguments.cpp
          wrapper_body.cpp wrapper_head.cpp written_call.cpp
  USES spillway_machine spillway_amp_front_end clang_archives
  PRECOMPILE ${SPILLWAY_AST_HEADERS})
