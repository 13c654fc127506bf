#include "shm/board.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shm/shared_memory.h"

_Static_assert(BOARD_GATES >= 2 * (MOST_GATEWAYS + MOST_RECEIVERS),
               "old and new workers have gates side by side after a reload");

board *board_attach(int descriptor, fault *problem)
{
    size_t size = 0;
    board *shared = memory_map(descriptor, &size, problem);
    if (shared == NULL || size == sizeof *shared)
        return shared;
    munmap(shared, size);
    fault_set(problem, FAULT_INVALID, "that is not a job board");
    return NULL;
}

board *board_create(int *descriptor, fault *problem)
{
    *descriptor = memory_create("bursar-board", sizeof(board), problem);
    return *descriptor >= 0 ? board_attach(*descriptor, problem) : NULL;
}

void board_detach(board *shared)
{
    if (shared != NULL)
        munmap(shared, sizeof *shared);
}

uint32_t board_find_gate(const board *shared, party_role role, const party_name *name)
{
    uint32_t index = 0;
    while (index < BOARD_GATES &&
           (shared->gates[index].role != role ||
            strncmp(shared->gates[index].name.text, name->text, sizeof name->text) != 0))
        index++;
    return index;
}

static uint32_t seats_used(const board *shared)
{
    uint32_t used = shared->seats_used;
    return used < BOARD_SEATS ? used : BOARD_SEATS;
}

uint32_t board_permits_elsewhere(const board *shared, uint32_t gate_index, uint32_t own_seat)
{
    uint32_t total = 0;
    for (uint32_t index = 0; index < seats_used(shared); index++)
        if (index != own_seat)
            total += shared->seats[index].permits[gate_index];
    return total;
}

/* One that was never used, if there is any; else one that only an earlier configuration had. */
static uint32_t spare_gate(const board *shared, const bool *kept)
{
    uint32_t spare = board_find_gate(shared, PARTY_GATEWAY, &(party_name){ "" });
    for (uint32_t index = 0; index < BOARD_GATES && spare == BOARD_GATES; index++)
        if (!kept[index] && board_permits_elsewhere(shared, index, BOARD_SEATS) == 0)
            spare = index;
    INVARIANT(spare < BOARD_GATES, "there are more gates than names in use");
    return spare;
}

static const party_name *party_of(const rulebook *rules, uint32_t nth, party_role *role)
{
    *role = nth < rules->gateway_count ? PARTY_GATEWAY : PARTY_RECEIVER;
    return *role == PARTY_GATEWAY ? &rules->gateways[nth].name
                                  : &rules->receivers[nth - rules->gateway_count].name;
}

void board_open_gates(board *shared, const rulebook *rules)
{
    bool kept[BOARD_GATES + 1] = { false };
    uint32_t count = rules->gateway_count + rules->receiver_count;
    party_role role = PARTY_GATEWAY;
    for (uint32_t nth = 0; nth < count; nth++) {
        const party_name *name = party_of(rules, nth, &role);
        kept[board_find_gate(shared, role, name)] = true;
    }
    for (uint32_t nth = 0; nth < count; nth++) {
        const party_name *name = party_of(rules, nth, &role);
        uint32_t index = board_find_gate(shared, role, name);
        if (index == BOARD_GATES) {
            index = spare_gate(shared, kept);
            shared->gates[index] = (gate){ .name = *name, .role = role, .due_us = NEVER_US };
            for (uint32_t each = 0; each < seats_used(shared); each++)
                shared->seats[each].meters[index] = (call_meter){ 0 };
        }
        kept[index] = true;
        /* New settings may be the cure, so they are tried at once. */
        shared->gates[index].probes = 0;
        shared->gates[index].probe_at_us = 0;
    }
}

bool board_has_writer(const board *shared)
{
    uint32_t used = shared->seats_used;
    for (uint32_t index = 0; index < used && index < BOARD_SEATS; index++)
        if (shared->seats[index].write_phase != 0)
            return true;
    return shared->committing;
}

void board_clear_seat(board *shared, uint32_t index)
{
    /* The slots are left: each names its lease's fence, and no fence is used twice. */
    seat *vacant = &shared->seats[index];
    vacant->pid = 0;
    vacant->draining = vacant->unanswered = vacant->hungry = false;
    vacant->write_phase = vacant->leased = 0;
    vacant->first_expiry_us = 0;
    vacant->calls = 0;
    vacant->commits.began_us = 0;
    for (uint32_t gate_index = 0; gate_index < BOARD_GATES; gate_index++)
        vacant->permits[gate_index] = vacant->in_flight[gate_index] = 0;
    if (shared->seats_used <= index)
        shared->seats_used = index + 1;
}

/* One word, so that a slot is never seen half written. */
static uint64_t slot_word(fence number, slot_state state)
{
    return number.value << 2 | state;
}

void board_mark_slot(seat *own, uint32_t slot, fence number, slot_state state)
{
    own->slots[slot] = slot_word(number, state);
}

bool board_lease_unused(const board *shared, board_place place, fence number)
{
    return place.seat < BOARD_SEATS && place.slot < SEAT_SLOTS &&
           shared->seats[place.seat].slots[place.slot] == slot_word(number, SLOT_LEASED);
}

bool board_view_worker(const board *shared, uint32_t index, worker_view *view)
{
    if (index >= seats_used(shared) || shared->seats[index].pid <= 0)
        return false;
    const seat *taken = &shared->seats[index];
    *view = (worker_view){
        .pid = taken->pid,
        .leased = taken->leased,
        .calls = taken->calls,
        .draining = taken->draining,
    };
    for (uint32_t gate_index = 0; gate_index < BOARD_GATES; gate_index++)
        view->in_flight += taken->in_flight[gate_index];
    return true;
}

party_view board_view_party(const board *shared, party_role role, const party_name *name)
{
    uint32_t gate_index = board_find_gate(shared, role, name);
    if (gate_index == BOARD_GATES)
        return (party_view){ 0 };
    const gate *found = &shared->gates[gate_index];
    trouble cause = gate_cause(found);
    int64_t quiet_until_us = found->quiet_until_us;
    int64_t now_us = quiet_until_us > 0 ? clock_boot_us() : 0;
    party_view view = {
        .down = gate_is_down(found),
        .no_room = found->no_room && found->due_us != NEVER_US,
        .cause = cause != TROUBLE_NONE ? trouble_name(cause) : NULL,
        .held_for = { quiet_until_us > now_us ? (quiet_until_us - now_us) / 1000 : 0 },
    };
    for (uint32_t index = 0; index < seats_used(shared); index++)
        view.in_flight += shared->seats[index].in_flight[gate_index];
    return view;
}

calls_view board_view_calls(const board *shared, const party_name *gateway)
{
    calls_view total = { 0 };
    uint32_t gate_index = board_find_gate(shared, PARTY_GATEWAY, gateway);
    for (uint32_t index = 0; gate_index < BOARD_GATES && index < seats_used(shared); index++)
        meter_read_calls(&shared->seats[index].meters[gate_index], &total);
    return total;
}

histogram board_view_commits(const board *shared)
{
    histogram total = { 0 };
    meter_read_commits(&shared->commits, &total);
    for (uint32_t index = 0; index < seats_used(shared); index++)
        meter_read_commits(&shared->seats[index].commits, &total);
    return total;
}

uint64_t board_view_restarts(const board *shared)
{
    return shared->restarts;
}
