#include "cli/display/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "base/scan.h"

#define GO_HOME "\033[H"
#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"

/* The time and a gap above, and below them the count of what is left out, and the cursor. */
enum { OWN_ROWS = 4 };

static struct winsize screen_size(void)
{
    struct winsize size = { 0 };
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0)
        return (struct winsize){ .ws_row = UINT16_MAX, .ws_col = UINT16_MAX };
    return size;
}

void screen_frame(buffer *lines)
{
    struct winsize size = screen_size();
    buffer frame = { 0 };
    buffer_printf(&frame, GO_HOME ERASE_LINE "%s, every second. Ctrl-C ends it.\n" ERASE_LINE "\n",
                  wall_time_format(clock_wall()).text);
    size_t rows = OWN_ROWS;
    int64_t left_out = 0;
    for (span rest = buffer_span(lines); rest.length > 0;) {
        span line = span_take_until(&rest, "\n");
        size_t width = display_width(line);
        rows += width == 0 ? 1 : (width + size.ws_col - 1) / size.ws_col;
        if (rows > size.ws_row)
            left_out++;
        else
            buffer_printf(&frame, ERASE_BELOW "%.*s\n", SPAN_ARGUMENTS(line));
    }
    buffer_add_text(&frame, ERASE_BELOW);
    if (left_out > 0)
        buffer_printf(&frame, "and %s more line%s\n", group_count(left_out).text, plural(left_out));
    buffer_free(lines);
    *lines = frame;
}
