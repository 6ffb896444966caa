// Structs that hold a pointer and give its elements out through small members: PyTorch's packed
// accessors, Kokkos' views, `mdspan`, and the user's own.
#pragma once

#include "source/ast.h"

namespace spillway {

/// It is a member or a constructor of such a struct, with a body that could be followed.
bool is_accessor(const clang::FunctionDecl &function);

/// The call by which both host and device read the hidden number or pointer at an offset of an
/// object: `.size(1)`, `.data()`.
std::optional<std::string> getter_at(const Ast &ast, clang::QualType type, int64_t offset);

/// The integers of a parameter that only such getters reach, if its type has them in every build.
std::vector<Parameter> hidden_integers(const Ast &ast, const clang::ParmVarDecl &parameter);

/// The bases that take up room, each with its offset.
std::vector<std::pair<int64_t, const clang::CXXBaseSpecifier *>>
bases_of(const clang::ASTContext &context, const clang::RecordDecl &record);

/// A macro or a typedef of the user's has a part in it, so an edit elsewhere may change its layout.
bool has_own_words(const Ast &ast, const clang::TypeSourceInfo &written);

} // namespace spillway
