#include "tests/faults/disk_model.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SECTOR_BYTES = 512, IMAGE_BYTES = 1 << 20 };

static const struct {
    const char *path;
    size_t bytes;
} images[DISK_FILES] = {
    [DISK_LEDGER] = { LEDGER_FILE, IMAGE_BYTES },
    [DISK_LOG] = { LOG_FILE, IMAGE_BYTES / 8 },
    [DISK_WITNESS] = { WITNESS_FILE, SECTOR_BYTES },
};

static void release(void *thing)
{
    disk_model *disk = thing;
    for (disk_file which = 0; which < DISK_FILES; which++) {
        buffer_free(&disk->files[which].durable);
        ARRAY_FREE(&disk->files[which].unflushed);
    }
    free(disk);
}

disk_model *disk_model_load(void)
{
    disk_model *disk = keep(must_have(calloc(1, sizeof *disk)), release);
    disk->rest = read_bytes(JOURNAL_FILE);
    for (disk_file which = 0; which < DISK_FILES; which++)
        memset(buffer_reserve(&disk->files[which].durable, IMAGE_BYTES), 0, IMAGE_BYTES);
    return disk;
}

static void hold_back(file_model *file, size_t offset, span bytes)
{
    file->last_write = file->unflushed.count;
    for (size_t at = 0, length = 0; at < bytes.length; at += length) {
        length = SECTOR_BYTES - (offset + at) % SECTOR_BYTES;
        length = length < bytes.length - at ? length : bytes.length - at;
        ARRAY_ADD(&file->unflushed, (disk_sector){ offset + at, { bytes.bytes + at, length } });
    }
}

static void land(char *image, disk_sector part)
{
    memcpy(image + part.offset, part.bytes.bytes, part.bytes.length);
}

static void flush_from(file_model *file, size_t first)
{
    for (size_t place = first; place < file->unflushed.count; place++)
        land(file->durable.bytes, file->unflushed.items[place]);
    file->unflushed.count = first;
}

bool disk_model_advance(disk_model *disk, span *said)
{
    journal_note note;
    if (disk->rest.length == 0)
        return false;
    memcpy(&note, disk->rest.bytes, sizeof note);
    span bytes = { disk->rest.bytes + sizeof note, note.length };
    disk->rest =
        (span){ bytes.bytes + bytes.length, disk->rest.length - sizeof note - note.length };
    disk->position += sizeof note + note.length;

    *said = note.kind == NOTE_SAID ? bytes : (span){ 0 };
    file_model *file = &disk->files[note.file];
    if (note.kind == NOTE_WRITE) {
        assert_in_range((size_t)note.offset + bytes.length, 0, images[note.file].bytes);
        hold_back(file, (size_t)note.offset, bytes);
    } else if (note.kind == NOTE_FLUSH || note.kind == NOTE_WRITE_FLUSHED) {
        flush_from(file, note.kind == NOTE_FLUSH ? 0 : file->last_write);
    } else if (note.kind == NOTE_FOLDER_FLUSHED) {
        disk->name_unflushed = disk->log_name_unflushed = false;
    }
    disk->name_unflushed |= note.kind == NOTE_RENAME;
    disk->log_name_unflushed |= note.kind == NOTE_CREATE;
    return true;
}

static void cut_file(const file_model *model, disk_file which, unsigned percent)
{
    static char image[IMAGE_BYTES];
    size_t bytes = images[which].bytes;
    memcpy(image, model->durable.bytes, bytes);
    size_t count = model->unflushed.count;
    size_t first = count > 0 && percent < 100 ? random_below(count) : 0;
    for (size_t i = 0; i < count; i++)
        if (random_below(100) < percent)
            land(image, model->unflushed.items[(first + i) % count]);
    int file = open(images[which].path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(write(file, image, bytes), bytes);
    assert_return_code(close(file), errno);
}

void disk_model_cut_power(const disk_model *disk, unsigned percent)
{
    for (disk_file which = 0; which < DISK_FILES; which++)
        cut_file(&disk->files[which], which, percent);
    if (disk->log_name_unflushed)
        assert_return_code(unlink(LOG_FILE), errno);
}
