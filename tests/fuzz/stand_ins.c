#include "tests/fuzz/stand_ins.h"

#include <openssl/crypto.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/rsa.h"
#include "conf/text_file.h"

/* rules.mk finds these lines, and gives the linker a --wrap for each. */
#define WRAP(name)                                         \
    __typeof__(name) real_##name __asm__("__real_" #name); \
    __typeof__(name) stand_in_##name __asm__("__wrap_" #name)

struct stand_in_switches stand_ins;

WRAP(text_file_read);
bool stand_in_text_file_read(const char *path, buffer *text, error *problem)
{
    if (stand_ins.only_file == NULL || strcmp(path, stand_ins.only_file) == 0)
        return real_text_file_read(path, text, problem);
    buffer_add_text(text, "0123456789abcdef0123456789abcdef\n");
    return true;
}

/* Its caller is LMDB, a shared library, which a --wrap does not reach. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved */
int fdatasync(int file)
{
    return stand_ins.skip_flushes ? 0 : (int)syscall(SYS_fdatasync, file);
}

WRAP(CRYPTO_memcmp);
int stand_in_CRYPTO_memcmp(const void *left, const void *right, size_t length)
{
    return stand_ins.any_signature_is_right ? 0 : real_CRYPTO_memcmp(left, right, length);
}

WRAP(rsa_verify);
bool stand_in_rsa_verify(const rsa_key *public_key, span message, span signature)
{
    return stand_ins.any_signature_is_right || real_rsa_verify(public_key, message, signature);
}
