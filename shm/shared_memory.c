#include "shm/shared_memory.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int memory_create(const char *name, size_t bytes, fault *problem)
{
    /* Sealed, since a worker that shrank it would have the supervisor killed by SIGBUS. */
    int descriptor = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)bytes) == 0 &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return descriptor;
    fault_set_errno(problem, "cannot create shared memory for %s", name);
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

void *memory_map(int descriptor, size_t *bytes, fault *problem)
{
    struct stat file;
    void *memory = MAP_FAILED;
    if (fstat(descriptor, &file) == 0) {
        *bytes = (size_t)file.st_size;
        memory = mmap(NULL, *bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    }
    if (memory != MAP_FAILED)
        return memory;
    fault_set_errno(problem, "cannot map shared memory");
    return NULL;
}

int bell_create(fault *problem)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        fault_set_errno(problem, "cannot create an eventfd");
    return bell;
}

void bell_ring(int bell)
{
    (void)eventfd_write(bell, 1);
}

void bell_hush(int bell)
{
    eventfd_t rings = 0;
    (void)eventfd_read(bell, &rings);
}
