#include "gateway/event_types.h"

enum { MOST_TYPE_BYTES = 63 };

static size_t add_printable(char *target, size_t length, span text)
{
    for (size_t i = 0; i < text.length; i++)
        target[length++] =
            (char)(text.bytes[i] >= ' ' && text.bytes[i] <= '~' ? text.bytes[i] : '?');
    return length;
}

void answer_name_event(answer *said, span type, span instance)
{
    char *name = said->event.text;
    type.length = type.length < MOST_TYPE_BYTES ? type.length : MOST_TYPE_BYTES;
    size_t length = add_printable(name, 0, type);
    size_t room = sizeof said->event.text - length - 2;
    if (instance.length > room)
        instance = (span){ instance.bytes + instance.length - room, room };
    if (instance.length > 0) {
        name[length++] = ' ';
        length = add_printable(name, length, instance);
    }
    name[length] = '\0';
}
