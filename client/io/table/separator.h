#pragma once

#include "client/io/byte_stream.h"
#include "client/io/read_options.h"

namespace linalgd::io {

// What stands between the cells of a table: a tab, a semicolon, a comma or kBlanks. It is the one
// that Excel's first line "sep=;" names, or else the one that makes the most rows of numbers out of
// the start of the text. Consumes nothing.
char DetectSeparator(ByteStream& input, DecimalMark decimal);

}  // namespace linalgd::io
