spillway_layer(source
  SOURCES amp_kernels.cpp ast.cpp directives.cpp divisions.cpp effects.cpp lockstep.cpp other_builds.cpp selects.cpp
          kernel_body.cpp kernel_head.cpp lane_switches.cpp launch_site.cpp outline.cpp
          budget_pragmas.cpp fast_floats.cpp local_values.cpp padding.cpp steps.cpp value_proofs.cpp
          parse.cpp promotions.cpp reach.cpp source_loop.cpp terms.cpp tokens.cpp unused_work.cpp
  USES spillway_machine spillway_amp_front_end clang_archives
  PRECOMPILE <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/ExprCXX.h> <clang/AST/StmtCXX.h>)
