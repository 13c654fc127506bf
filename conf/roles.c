#include "conf/roles.h"

#include <ctype.h>

const char *role_name(user_role role)
{
    static const char *const names[ROLES] = {
        [ROLE_NONE] = "",
        [ROLE_READER] = "reader",
        [ROLE_SUBMITTER] = "submitter",
        [ROLE_OPERATOR] = "operator",
        [ROLE_APPROVER] = "approver",
    };
    return names[role];
}

bool role_parse(span text, user_role *role)
{
    for (user_role each = ROLE_READER; each < ROLES; each++) {
        if (span_is(text, role_name(each))) {
            *role = each;
            return true;
        }
    }
    return false;
}

bool user_name_parse(span text, user_name *name)
{
    bool valid = text.length > 0 && TEXT_COPY(name->text, text);
    for (size_t i = 0; valid && i < text.length; i++)
        valid = isalnum((unsigned char)text.bytes[i]) || strchr("-_.+@", text.bytes[i]) != NULL;
    return valid;
}
