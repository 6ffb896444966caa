#include "checks/check.h"
#include "commands/usage.h"

namespace spillway {
namespace {

Strings values_of(const OptionUsage &option) {
  Strings values = option.choices;
  if (option.names[0] == "--target")
    for (const Target &target : known_targets()) values.push_back(target.name);
  if (option.names[0] == "--check")
    for (const Check *check : all_checks()) values.emplace_back(check->name);
  return values;
}

Strings candidates(const CommandUsage &command, const std::string &before,
                   const std::string &word) {
  Strings found;
  for (const OptionUsage &option : command.options) {
    if (!option.value.empty() && contains(option.names, before)) return values_of(option);
    for (const std::string &name : option.names) {
      if (word.starts_with('-')) found.push_back(name);
      if (const std::string start = name + "="; word.starts_with(start))
        for (const std::string &value : values_of(option)) found.push_back(start + value);
    }
  }
  return found;
}

} // namespace

Strings completions(const Commands &commands, Strings words) {
  // Bash makes a word of the sign in `--format=json`.
  if (words.empty() || words.back() == "=") words.emplace_back();
  std::erase(words, "=");
  Strings found;
  for (const CommandUsage &command : commands)
    if (words.size() == 1)
      found.push_back(command.name);
    else if (command.name == words[0] && !contains(std::span(words).first(words.size() - 1), "--"))
      found = candidates(command, words[words.size() - 2], words.back());
  std::erase_if(found, [&](const std::string &one) { return !one.starts_with(words.back()); });
  return found;
}

} // namespace spillway
