#include "cause/container.h"

#include "catalog/families.h"
#include "health/container-driver.h"

static const Machine *machine_of(const Writer *writer) {
    return inquiry_machine(writer->diagnosis->attempt->inquiry);
}

static void write_hosts_side(Writer *writer, const DriverGap *gap) {
    const Machine *machine = machine_of(writer);
    if (machine->module_version)
        write_evidence(writer, "The host has driver %s loaded.", machine->module_version);
    else if (!machine->wsl && !machine->tegra && host_directory(writer->host, "/sys/module") &&
             !host_exists(writer->host, "/dev/nvidiactl"))
        write_evidence(writer,
                       "The host shows no loaded NVIDIA module either, so ask `gpulibctl doctor` there.");
    if (gap->container->host_needs && !machine->image)
        write_evidence(writer, "Under %s, the host needs %s.", gap->container->name,
                       gap->container->host_needs);
}

static void write_no_driver(Writer *writer, const DriverGap *gap) {
    const Machine *machine = machine_of(writer);
    if (gap->kind == GAP_NOT_ACTED_ON)
        write_evidence(writer,
                       "NVIDIA_VISIBLE_DEVICES is \"%s\", but no NVIDIA runtime has acted on that. CUDA's "
                       "images set it themselves.",
                       machine->visible_devices);
    else if (reads_toolkit_variables(gap->container) && !machine->image)
        write_evidence(writer, "Nothing shows that it asked for a GPU: NVIDIA_VISIBLE_DEVICES is %s.",
                       machine->visible_devices
                           ? arena_printf(writer->arena, "\"%s\"", machine->visible_devices)
                           : "not set");
    if (gap->container->supply == SUPPLY_TOOLKIT && host_exists(writer->host, "/dev/nvidiactl"))
        write_evidence(writer, "It has the device nodes, which bring no library with them.");
    write_hosts_side(writer, gap);
}

static void write_gap_on_host(Writer *writer, const DriverGap *gap) {
    const char *noun = gap->container->noun;
    if (gap->by_cdi)
        write_evidence(writer,
                       "The %s got the driver through CDI, which hands in all that its specification lists, "
                       "whatever NVIDIA_DRIVER_CAPABILITIES says.",
                       noun);
    else
        write_evidence(
            writer, "The %s has other libraries of the host's driver, and was to get %s too.", noun,
            streq(gap->capability, "all") ? "the rest"
                                          : arena_printf(writer->arena, "those for %s", gap->capability));
}

static const char *gap_in_a_sentence(Arena *arena, const DriverGap *gap, const char *name) {
    const char *noun = gap->container->noun;
    switch (gap->kind) {
    case GAP_NO_CAPABILITY:
        return arena_printf(arena, "This %s did not ask for the driver capability \"%s\", which brings %s.",
                            noun, gap->capability, name);
    case GAP_ON_HOST:
        return arena_printf(arena, "This %s's host has no %s%s to hand in.", noun,
                            gap->is_32_bit ? "32-bit " : "", name);
    case GAP_INSIDE:
        return arena_printf(arena, "This %s has no %s, and %s does not hand in the host's.", noun, name,
                            gap->container->name);
    default:
        return arena_printf(arena, "This %s was started without the host's %s.", noun, name);
    }
}

static void write_reasons(Writer *writer, const DriverGap *gap) {
    if (gap->kind == GAP_NO_CAPABILITY)
        write_evidence(writer, "It got the host's driver for %s only.",
                       strings_join(writer->arena, gap->capabilities, ","));
    else if (gap->kind == GAP_ON_HOST)
        write_gap_on_host(writer, gap);
    else if (gap->kind == GAP_INSIDE)
        write_hosts_side(writer, gap);
    else
        write_no_driver(writer, gap);
}

GapKind write_driver_gap(Writer *writer) {
    const char *name = writer->diagnosis->name;
    DriverGap gap = driver_gap(writer->diagnosis->attempt, name);
    write_summary(writer, name, "%s", gap_in_a_sentence(writer->arena, &gap, name));
    write_reasons(writer, &gap);
    return gap.kind;
}

void write_driver_gap_as_evidence(Writer *writer, const char *name) {
    if (!machine_of(writer)->container || machine_of(writer)->image || !has_role(name, ROLE_NVIDIA_DRIVER))
        return;
    DriverGap gap = driver_gap(writer->diagnosis->attempt, name);
    write_evidence(writer, "%s", gap_in_a_sentence(writer->arena, &gap, name));
    write_reasons(writer, &gap);
}

void write_where_driver_came_from(Writer *writer) {
    const Machine *machine = machine_of(writer);
    if (!machine->container || machine->container->supply == SUPPLY_EXTENSION)
        return;
    const char *noun = machine->container->noun;
    if (is_mounted_from_host(writer->host, &writer->diagnosis->fault.suspect->library))
        write_evidence(writer, "It was mounted into the %s from outside.", noun);
    else if (machine->container->boots)
        write_evidence(writer, "It is installed inside the %s, and has to follow the host's driver.", noun);
    else
        write_evidence(writer, "It is a part of the %s's image, and not the host's.", noun);
}
