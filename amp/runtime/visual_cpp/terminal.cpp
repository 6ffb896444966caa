// Windows' console, in the escape sequences of ECMA-48.
#include "spillway/visual_cpp/win32.h"

#include <cstdio>
#include <cstdlib>
#include <poll.h>
#include <string>
#include <termios.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
namespace spillway_implied {
namespace {

/// While it lasts, a key arrives at once and is not shown.
class RawKeys {
public:
  RawKeys() : is_terminal_(tcgetattr(STDIN_FILENO, &before_) == 0) {
    std::fflush(stdout);
    termios raw = before_;
    raw.c_lflag &= ~(ICANON | ECHO);
    if (is_terminal_) tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }
  RawKeys(const RawKeys &) = delete;
  RawKeys &operator=(const RawKeys &) = delete;
  ~RawKeys() {
    if (is_terminal_) tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  }

private:
  termios before_{};
  bool is_terminal_;
};

BOOL send(HANDLE console, const std::string &sequence) {
  auto *stream = static_cast<FILE *>(console);
  if (stream == nullptr || isatty(fileno(stream)) == 0) return FALSE;
  return std::fprintf(stream, "\033[%s", sequence.c_str()) > 0 ? TRUE : FALSE;
}

/// Windows counts blue first, and a terminal red.
std::string colour(int bits, int first_code) {
  constexpr int bright = 60;
  return std::to_string(first_code + ((bits & FOREGROUND_INTENSITY) != 0 ? bright : 0) +
                        ((bits & FOREGROUND_RED) >> 2) + (bits & FOREGROUND_GREEN) +
                        ((bits & FOREGROUND_BLUE) << 2));
}

} // namespace

int _getch() {
  const RawKeys raw;
  const int key = std::getchar();
  return key == EOF || key == '\n' ? '\r' : key;
}
int _getche() { return std::putchar(_getch()); }
int _kbhit() {
  const RawKeys raw;
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 0) > 0 ? 1 : 0;
}

HANDLE GetStdHandle(DWORD which) {
  if (which == STD_INPUT_HANDLE) return stdin;
  return which == STD_OUTPUT_HANDLE ? stdout : stderr;
}
BOOL SetConsoleTextAttribute(HANDLE console, WORD colours) {
  constexpr WORD plain = FOREGROUND_RED | FOREGROUND_GREEN | FOREGROUND_BLUE;
  return send(console,
              colours == plain ? "0m" : colour(colours, 30) + ";" + colour(colours >> 4, 40) + "m");
}
BOOL SetConsoleCursorPosition(HANDLE console, COORD place) {
  return send(console, std::to_string(place.Y + 1) + ";" + std::to_string(place.X + 1) + "H");
}

/// The prelude sends `system` here. It does the commands that only concern Windows' console.
extern "C" int spillway_amp_system(const char *command) {
  std::string line = command != nullptr ? command : "";
  for (char &letter : line)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::string name = line.substr(0, line.find_first_of(" >"));
  if (name == "pause") {
    const bool is_quiet = line.find('>') != line.npos;
    if (!is_quiet) std::fputs("Press any key to continue . . . ", stdout);
    if (isatty(STDIN_FILENO) != 0) _getch(); // a script is not kept waiting
    if (!is_quiet) std::putchar('\n');
  } else if (name == "cls") {
    send(stdout, "2J\033[H");
  } else if (name != "color" && name != "title" && name != "chcp" && name != "mode") {
    return std::system(command); // NOLINT(bugprone-command-processor): the program asks for it
  }
  return 0;
}

} // namespace spillway_implied
// NOLINTEND(bugprone-reserved-identifier)
