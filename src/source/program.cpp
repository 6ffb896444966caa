#include "source/program.h"

#include "support/edit_history.h"
#include "support/error.h"

#include <deque>
#include <future>

namespace spillway {

struct Program::Origin {
  using Parse = std::shared_future<std::shared_ptr<const SourceModel>>;

  std::shared_ptr<const SourceModel> model;
  Parser parser;
  std::mutex mutex;
  std::deque<std::pair<Edits, Parse>> parses; ///< the latest last

  Parse parse_of(const Edits &edits) {
    constexpr size_t most_kept = 24;
    const std::scoped_lock lock(mutex);
    for (const auto &[known, parse] : parses)
      if (known == edits) return parse;
    if (parses.size() == most_kept) parses.pop_front();
    const auto parse = [this, edits] {
      return std::make_shared<const SourceModel>(parser(apply_edits(model->texts, edits)));
    };
    return parses.emplace_back(edits, std::async(std::launch::deferred, parse)).second;
  }
};

Program::Program(std::shared_ptr<const SourceModel> model, Parser parser)
    : origin_(std::make_shared<Origin>()), texts_(model, &model->texts) {
  origin_->model = std::move(model);
  origin_->parser = std::move(parser);
}

Program Program::with(const Edits &edits) const {
  if (edits.empty()) return *this;
  if (overlap(edits)) throw Refusal("two of its edits meet at one place");
  Program next = *this;
  next.edits_ = followed_by(edits_, texts(), edits);
  std::erase_if(next.edits_, [](const Edit &edit) { // what was put in and taken out again
    return edit.text.empty() && edit.span.begin == edit.span.end;
  });
  FileTexts changed = apply_edits(texts(), edits);
  changed.insert(texts().begin(), texts().end());
  next.texts_ = std::make_shared<const FileTexts>(std::move(changed));
  return next;
}

std::shared_ptr<const SourceModel> Program::parse() const {
  return edits_.empty() ? origin_->model : origin_->parse_of(edits_).get();
}

} // namespace spillway
