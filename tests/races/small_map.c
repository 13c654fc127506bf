/* ThreadSanitizer leaves a program too little address space for the ledger's map of a terabyte.
 * In its build alone, the linker puts this between the ledger and LMDB. */
#include <stddef.h>

int real_set_map_size(void *environment, size_t bytes) __asm__("__real_mdb_env_set_mapsize");
int set_small_map_size(void *environment, size_t bytes) __asm__("__wrap_mdb_env_set_mapsize");

int set_small_map_size(void *environment, size_t bytes)
{
    return real_set_map_size(environment, bytes / 64);
}
