// Threads that share one piece of work, and the device code by which a patch has them combine
// their values. That code takes a warp for 32 lanes, which is right in a wave of 64 too.
#pragma once

#include "moves/restructure/restructuring.h"

namespace spillway {

/// `ThreadTeam<Size, Apart>`, with `lane`, `leads`, `sync` and `exchange`.
void define_team(Restructuring &kernel);
/// `Alone`, a team of one that the host can have too.
void define_lone_team(Restructuring &kernel);
/// `GridTeam<Size, Apart, Blocks, Slots>`, which adds `post`, `ends_last` and `posted`.
void define_grid_team(Restructuring &kernel);
/// `RowTeam<Size>`, which adds `reduce`.
void define_row_team(Restructuring &kernel);

bool is_team_method(const clang::FunctionDecl &function);

/// The most blocks that a launch with a `GridTeam` may have.
int64_t most_blocks_for_grid_teams(int64_t apart);

/// The operation, on two expressions. It gives the same bits in either order.
std::string combination_text(const Fold &fold, bool is_floating, const std::string &a,
                             const std::string &b);

} // namespace spillway
