#include "shm/shared_memory.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int memory_create(const char *name, size_t bytes, error *problem)
{
    /* Sealed, since a worker that shrank it would have the supervisor killed by SIGBUS. */
    int descriptor = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)bytes) == 0 &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return descriptor;
    error_set_errno(problem, "cannot create shared memory for %s", name);
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

void *memory_map(int descriptor, size_t *bytes, error *problem)
{
    struct stat file;
    void *memory = MAP_FAILED;
    if (fstat(descriptor, &file) == 0) {
        *bytes = (size_t)file.st_size;
        memory = mmap(NULL, *bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    }
    if (memory != MAP_FAILED)
        return memory;
    error_set_errno(problem, "cannot map shared memory");
    return NULL;
}

int wake_fd_create(error *problem)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        error_set_errno(problem, "cannot create an eventfd");
    return wake_fd;
}

void wake_fd_signal(int wake_fd)
{
    (void)eventfd_write(wake_fd, 1);
}

void wake_fd_drain(int wake_fd)
{
    eventfd_t count = 0;
    (void)eventfd_read(wake_fd, &count);
}
