/* The table says what a release of the driver opens, and the file has the last word: a library that does not
 * name a part does not need it. That takes reading all of it, so it is asked only once the part looks wrong.
 */
#include "attempt/parts.h"

#include "attempt/hardware.h"
#include "catalog/driver-parts.h"
#include "catalog/families.h"
#include "health/fitness.h"
#include "index/owners.h"
#include "loader/file-strings.h"

static bool has_loaded(const Attempt *attempt, const char *soname) {
    FOR_EACH (object, attempt->process->objects)
        if (object->library.elf && object_has_name(object, soname))
            return true;
    return false;
}

static bool has_card_for(const Inquiry *inquiry, const char *name) {
    const GpuVendor *vendor = gpu_vendor_named(family_of(name)->vendor);
    return vendor->id == PCI_VENDOR_NVIDIA
               ? inquiry_gpus(inquiry)->nvidia != PRESENCE_ABSENT
               : has_card_of(inquiry, vendor->id) || inquiry_machine(inquiry)->wsl;
}

/* Every copy of NVIDIA's driver has the OpenCL library, so that is no sign that anybody builds kernels. Where
 * a package has installed it, though, the compiler came with it and has been lost. */
static bool is_unasked_for(const Attempt *attempt, const Object *opener, const DriverPart *part) {
    return part->use == PART_FOR_KERNELS && attempt->inquiry->question.is_survey &&
           !owner_of(attempt->world.host, opener->library.node).package;
}

static Severity severity_of_loss(const Attempt *attempt, const Object *opener, const DriverPart *part) {
    if (!has_card_for(attempt->inquiry, part->names.items[0]) || is_unasked_for(attempt, opener, part))
        return SEVERITY_NOTE;
    return part->use == PART_OF_SOME_RELEASES ? SEVERITY_WARNING : SEVERITY_ERROR;
}

static Load open_part(Process *process, Object *opener, const DriverPart *part) {
    Load first = process_open(process, opener, part->names.items[0]);
    for (size_t i = 1; i < part->names.n && !first.root->object; i++) {
        Load other = process_open(process, opener, part->names.items[i]);
        if (other.root->object)
            return other;
    }
    return first;
}

/* Both may suit the module, if one of them is for forward compatibility. */
static bool is_of_other_release(Arena *arena, const Object *opener, const Object *part) {
    const char *wanted = driver_version_in_name(arena, opener->library.node->name);
    const char *version = driver_version_in_name(arena, part->library.node->name);
    return wanted && version && !streq(wanted, version);
}

static bool would_open(const Attempt *attempt, const Object *opener, const char *name) {
    return imports_symbol(opener->library.elf, "dlopen") &&
           file_mentions(attempt->world.host, opener->library.node, name);
}

/* Returns whether the opener needs it. */
static bool judge_part(Attempt *attempt, const Object *opener, const DriverPart *part, const Load *load) {
    const Machine *machine = inquiry_machine(attempt->inquiry);
    const Object *object = load->root->object;
    bool is_fit = object && !is_unfit(fitness_of(attempt->world.host, machine, &object->library));
    bool is_mixed = is_fit && is_of_other_release(attempt->inquiry->arena, opener, object);
    if (is_fit && !is_mixed && load->failures.n == 0)
        return true;
    if (!would_open(attempt, opener, load->root->name))
        return false;
    if (machine->image && has_role(load->root->name, ROLE_NVIDIA_DRIVER) && !object &&
        !lookup_last_step(load->root)) {
        attempt_add_unchecked(attempt, load->root->name, "the host that runs this image supplies it");
        return false;
    }

    Fault like = {
        .stage = STAGE_USE, .severity = severity_of_loss(attempt, opener, part), .opened_later = true};
    attempt_add_failures(attempt, load, like);
    if (is_mixed) {
        Fault fault = fault_in(object, CAUSE_MIXED_VERSIONS, like.stage, like.severity);
        fault.victim = opener;
        fault.opened_later = true;
        attempt_add_fault(attempt, fault);
    }
    return true;
}

/* Returns false if the opener names no such library. */
static bool complete_name(const Attempt *attempt, const Object *opener, DriverPart *part) {
    const char *start = part->names.items[0];
    const char *major = file_number_after(attempt->world.host, opener->library.node, start);
    if (major)
        part->names.items[0] = arena_printf(attempt->inquiry->arena, "%s%s", start, major);
    return major;
}

PartLoads open_driver_parts(Attempt *attempt, Object *opener, Strings *opened) {
    Arena *arena = attempt->inquiry->arena;
    PartLoads loads = {0};
    if (!opener->library.elf)
        return loads;

    const char *name = library_name(&opener->library);
    DriverParts parts =
        driver_parts_of(arena, name, driver_version_in_name(arena, opener->library.node->name));
    /* Windows's libraries and a Jetson's are put together differently, and find their parts off the search
     * path. */
    if (parts.n > 0 && has_role(name, ROLE_NVIDIA_DRIVER) &&
        (inquiry_machine(attempt->inquiry)->wsl || inquiry_machine(attempt->inquiry)->tegra))
        return loads;

    FOR_EACH (part, parts) {
        if ((part.use == PART_FOR_VULKAN && !has_loaded(attempt, api_facts(API_VULKAN)->loader)) ||
            (part.lacks_major && !complete_name(attempt, opener, &part)) ||
            strings_contain(*opened, part.names.items[0]))
            continue;
        Load load = open_part(attempt->process, opener, &part);
        if (judge_part(attempt, opener, &part, &load)) {
            VEC_PUSH(arena, *opened, part.names.items[0]);
            VEC_PUSH(arena, attempt->later_loads, load);
            VEC_PUSH(arena, loads, load);
        }
    }
    return loads;
}
