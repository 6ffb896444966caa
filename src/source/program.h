// The user's files on their way to a patch. A move takes one program to the next.
#pragma once

#include "source/model.h"

#include <memory>

namespace spillway {

/// Safe to copy and to use from many threads.
class Program {
public:
  /// Parses the unit with this text in these files.
  using Parser = std::function<SourceModel(const FileTexts &edited)>;

  Program() = default;
  /// Without a parser it serves only moves that need no second parse.
  explicit Program(std::shared_ptr<const SourceModel> model, Parser parser = nullptr);

  const FileTexts &texts() const { return *texts_; }
  /// All that was done to the first program, as edits of its texts.
  const Edits &edits() const { return edits_; }
  /// `edits` are of `texts()`. Throws Refusal if they overlap.
  Program with(const Edits &edits) const;
  /// Programs that stem from one and have the same texts share a parse.
  std::shared_ptr<const SourceModel> parse() const;

private:
  struct Origin;

  std::shared_ptr<Origin> origin_;
  std::shared_ptr<const FileTexts> texts_ = std::make_shared<FileTexts>();
  Edits edits_;
};

} // namespace spillway
