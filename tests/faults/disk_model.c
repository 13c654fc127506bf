#include "tests/faults/disk_model.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SECTOR_BYTES = 512, IMAGE_BYTES = 1 << 20 };

static void release(void *thing)
{
    disk_model *disk = thing;
    buffer_free(&disk->durable);
    ARRAY_FREE(&disk->unflushed);
    free(disk);
}

disk_model *disk_model_load(void)
{
    disk_model *disk = keep(must_have(calloc(1, sizeof *disk)), release);
    disk->rest = read_bytes(JOURNAL_FILE);
    memset(buffer_reserve(&disk->durable, IMAGE_BYTES), 0, IMAGE_BYTES);
    return disk;
}

static void hold_back(disk_model *disk, size_t offset, span bytes)
{
    assert_in_range(offset + bytes.length, 0, IMAGE_BYTES);
    disk->last_write = disk->unflushed.count;
    for (size_t at = 0, length = 0; at < bytes.length; at += length) {
        length = SECTOR_BYTES - (offset + at) % SECTOR_BYTES;
        length = length < bytes.length - at ? length : bytes.length - at;
        ARRAY_ADD(&disk->unflushed, (disk_sector){ offset + at, { bytes.bytes + at, length } });
    }
}

static void land(char *image, disk_sector part)
{
    memcpy(image + part.offset, part.bytes.bytes, part.bytes.length);
}

static void flush_from(disk_model *disk, size_t first)
{
    for (size_t place = first; place < disk->unflushed.count; place++)
        land(disk->durable.bytes, disk->unflushed.items[place]);
    disk->unflushed.count = first;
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
    if (note.kind == NOTE_WRITE)
        hold_back(disk, (size_t)note.offset, bytes);
    else if (note.kind == NOTE_FLUSH || note.kind == NOTE_WRITE_FLUSHED)
        flush_from(disk, note.kind == NOTE_FLUSH ? 0 : disk->last_write);
    else if (note.kind != NOTE_SAID)
        disk->name_unflushed = note.kind == NOTE_RENAME;
    return true;
}

void disk_model_cut_power(const disk_model *disk, unsigned percent)
{
    static char image[IMAGE_BYTES];
    memcpy(image, disk->durable.bytes, sizeof image);
    size_t count = disk->unflushed.count;
    size_t first = count > 0 && percent < 100 ? random_below(count) : 0;
    for (size_t i = 0; i < count; i++)
        if (random_below(100) < percent)
            land(image, disk->unflushed.items[(first + i) % count]);
    int file = open(LEDGER_FILE, O_WRONLY | O_CLOEXEC);
    assert_int_equal(write(file, image, sizeof image), sizeof image);
    assert_return_code(close(file), errno);
    /* The high-water mark is never flushed. At its worst it is empty, and objects to nothing. */
    assert_return_code(truncate("ledger/witness", 0), errno);
}
