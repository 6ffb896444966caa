// Shared memory for demotion: rows of one word a thread. A wave reads one row at consecutive
// addresses, and rows are a whole number of banks apart, so no access has a conflict.
#pragma once

#include "target/target.h"

#include <llvm/IR/IRBuilder.h>

namespace spillway {

class Slots {
public:
  Slots(llvm::Function &kernel, Vendor vendor, int block_threads, int bytes);

  int rows_left() const { return most_rows_ - rows_; }
  /// Returns the first of them.
  int take_rows(int count) { return std::exchange(rows_, rows_ + count); }

  /// Whether a value of this type can be kept in whole words.
  static bool can_hold(llvm::Type *type, const llvm::DataLayout &layout);
  /// One row for each word. The accesses are volatile, or the code generator would undo them.
  void store(llvm::IRBuilder<> &builder, llvm::Value *value, llvm::ArrayRef<llvm::Value *> rows);
  llvm::Value *load(llvm::IRBuilder<> &builder, llvm::Type *type,
                    llvm::ArrayRef<llvm::Value *> rows);

  /// If any row was taken: makes the memory, and a launch with too many threads fail.
  void finish();

private:
  llvm::Value *address_of(llvm::IRBuilder<> &builder, llvm::Value *row);
  llvm::Value *block_size(llvm::IRBuilder<> &builder, int dimension) const;
  llvm::Value *thread_index(llvm::IRBuilder<> &builder, int dimension) const;

  llvm::Function &kernel_;
  Vendor vendor_;
  int block_threads_;
  int row_bytes_;
  int most_rows_;
  int rows_ = 0;
  llvm::Instruction *column_ = nullptr; ///< stands for the thread's first word until `finish`
};

} // namespace spillway
