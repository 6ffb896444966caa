#include "launch_file/data_file.h"

#include "launch_file/npy.h"
#include "support/error.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using namespace std::string_view_literals;

/// A format that would be misread as raw bytes.
struct Format {
  std::string_view name;
  std::vector<std::string_view> extensions;
  std::vector<std::string_view> starts; ///< long enough that raw numbers will not have them
};

const std::vector<Format> formats{
    {"a NumPy archive (.npz)", {".npz"}},
    {"a table in text", {".csv", ".tsv", ".mtx"}},
    {"a PyTorch file", {".pt", ".pth", ".ckpt"}},
    {"a file of tensors", {".safetensors", ".gguf", ".onnx"}, {"GGUF"}},
    {"a Python pickle", {".pkl", ".pickle"}, {"\x80\x04\x95", "\x80\x05\x95"}},
    {"a MATLAB file", {".mat"}, {"MATLAB "}},
    {"an HDF5 file", {".h5", ".hdf5", ".hdf"}, {"\x89HDF"}},
    {"a NetCDF file", {".nc"}, {"CDF\x01", "CDF\x02", "CDF\x05"}},
    {"a FITS file", {".fits"}, {"SIMPLE  ="}},
    {"a Parquet or Arrow table", {".parquet", ".arrow", ".feather"}, {"PAR1", "ARROW1"}},
    {"a spreadsheet", {".xlsx", ".xls", ".ods"}, {"\xd0\xcf\x11\xe0"}},
    {"an image file",
     {".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".exr", ".pgm", ".ppm",
      ".pnm", ".pfm", ".dcm", ".nii"},
     {"\x89PNG", "\xff\xd8\xff\xe0", "\xff\xd8\xff\xe1", "GIF87a", "GIF89a", "II*\0"sv, "MM\0*"sv,
      "v/1\x01"}},
    {"a sound or video file", {".wav", ".flac", ".mp3", ".mp4", ".avi"}, {"RIFF", "fLaC"}},
    {"a compressed file or an archive",
     {".zip", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".lz4", ".7z", ".tar"},
     {"PK\x03\x04", "\x1f\x8b\x08\0"sv, "\x1f\x8b\x08\x08", "BZh91AY", "\xfd\x37zXZ",
      "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18", "7z\xbc\xaf"}},
    {"a Spillway recording", {}, {"SPILLWAY-REC"}},
    {"an SQLite database", {}, {"SQLite format 3"}}};

/// The start of a file, without a byte-order mark or the zeros of UTF-16.
std::string start_as_text(std::string_view bytes) {
  std::string start(unmarked(bytes.substr(0, 4096)));
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    std::erase(start.erase(0, 2), '\0');
  return start;
}

/// Mostly ASCII, with digits and separators. Raw numbers may be printable by chance, as an array of
/// one value often is, but seldom all of that.
bool is_text(llvm::StringRef start) {
  const auto is_ascii = [](char c) { return llvm::isASCII(c); };
  const auto is_control = [&](char c) {
    return is_ascii(c) && !llvm::isPrint(c) && !llvm::isSpace(c);
  };
  return llvm::none_of(start, is_control) && llvm::any_of(start, llvm::isDigit) &&
         start.find_first_of("\n,; \t") != start.npos &&
         5 * llvm::count_if(start, is_ascii) > 4 * std::ssize(start);
}

bool is_numbers_in_text(llvm::StringRef start) {
  return start.find_first_not_of("0123456789+-.eE,;[] \t\r\n") == start.npos && is_text(start);
}

/// Empty for raw bytes. Text is what a buffer of characters is for, unless it spells numbers.
std::string_view format_of(const fs::path &file, std::string_view bytes, const ElementType &type) {
  for (const Format &format : formats)
    if (contains(format.extensions, extension_of(file))) return format.name;
  for (const Format &format : formats)
    for (const std::string_view start : format.starts)
      if (bytes.starts_with(start)) return format.name;
  const std::string start = start_as_text(bytes);
  if (type.scalar.bytes == 1) return is_numbers_in_text(start) ? "numbers in text" : "";
  return is_text(start) || contains(std::array{".txt", ".json"}, extension_of(file)) ? "text" : "";
}

} // namespace

uint64_t data_offset(const fs::path &file, std::string_view bytes, const ElementType &type) {
  const std::string name = display_path(file);
  if (bytes.starts_with(npy_magic)) return npy_data_offset(bytes, name, type);
  if (const std::string_view format = format_of(file, bytes, type); !format.empty())
    throw InputError("{} is {}, and a buffer takes a .npy file or raw bytes: save the array with "
                     "numpy.save. If the kernel is meant to get the file's bytes, add raw = true",
                     name, format);
  if (extension_of(file) == ".npy")
    throw InputError("{} is {}", name,
                     npy_magic.starts_with(bytes) ? "cut short" : "not a NumPy file");
  return 0;
}

} // namespace spillway
