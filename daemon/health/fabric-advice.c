/* The names were checked on 2026-12-31 against the scripts of NVIDIA/gpu-driver-container 06a208c and their
 * history, and against NVIDIA's apt- and yum-packaging-fabric-manager. Debian 12's archive has no such
 * package.
 */
#include "health/fabric-advice.h"

#include "formats/installer-log.h"
#include "health/driver-order.h"
#include "health/modules.h"
#include "index/system-packages.h"
#include "loader/file-strings.h"

enum {
    /* From which NVIDIA's packages have one name for all branches and distributions. */
    PLAIN_NAME_BRANCH = 580,
};

static const char *packaged_version(Checkup *checkup) {
    SystemPackages packages =
        system_packages_matching(checkup->host, STRINGS("nvidia-fabricmanager", "nvidia-fabricmanager-[0-9]*",
                                                        "nvidia-fabric-manager"));
    const char *found = NULL;
    FOR_EACH (package, packages) {
        const char *colon = strchr(package.version, ':');
        const char *version = leading_driver_version(checkup->arena, colon ? colon + 1 : package.version);
        /* Ubuntu's package of a retired branch is empty, and depends on that of a later one. */
        if (version && (!found || version_compare(version, found) > 0))
            found = version;
    }
    return found;
}

const char *fabric_manager_version(Checkup *checkup, const Node *program) {
    const char *packaged = packaged_version(checkup);
    if (packaged || !program)
        return packaged;
    return file_mentions(checkup->host, program, checkup->machine->module_version)
               ? checkup->machine->module_version
               : file_version_like(checkup->host, program, "[4-9][0-9][0-9].[0-9]*.[0-9][0-9]");
}

bool has_subnet_manager(Checkup *checkup) {
    return host_exists(checkup->host, "/usr/share/nvidia/nvlsm") ||
           system_package_named(checkup->host, "nvlsm");
}

static const char *package_name(const DriverSetup *setup, const char *release) {
    unsigned branch = leading_number(release);
    if (setup->manager->tool != TOOL_APT)
        return branch >= PLAIN_NAME_BRANCH ? "nvidia-fabricmanager" : "nvidia-fabric-manager";
    const char *tagged = arena_printf(setup->arena, "nvidia-fabricmanager-%u", branch);
    SystemPackages offers = driver_offers(setup);
    FOR_EACH (offer, offers)
        if (matches_any(offer.name, STRINGS("nvidia-fabricmanager", tagged)) &&
            streq(release_of(setup, &offer), release))
            return offer.name;
    return branch >= PLAIN_NAME_BRANCH && setup->packaging->id != PACKAGING_UBUNTU ? "nvidia-fabricmanager"
                                                                                   : tagged;
}

static bool can_be_ordered(const DriverSetup *setup, const DriverOrder *order) {
    if (order->availability != AVAILABILITY_UNKNOWN)
        return order->availability == AVAILABILITY_YES;
    return setup->packaging->is_nvidias || setup->packaging->id == PACKAGING_UBUNTU;
}

static void add_start(Checkup *checkup, Hint *hint, bool is_nvlink5) {
    /* The subnet manager reaches the switches through it. */
    if (is_nvlink5 && !module_is_loaded(checkup->host, "ib_umad"))
        hint_add_command(checkup->arena, hint, STRINGS("modprobe", "ib_umad"));
    hint_add_command(checkup->arena, hint, STRINGS("systemctl", "enable", "--now", FABRIC_MANAGER_UNIT));
}

void advise_installing_fabric_manager(Checkup *checkup, Finding *finding, bool with_subnet_manager) {
    Arena *arena = checkup->arena;
    const char *release = checkup->machine->module_version;
    const char *others = with_subnet_manager ? ", with nvlsm and infiniband-diags" : "";
    const DriverSetup *setup = driver_setup(checkup->host);
    if (!setup->manager || setup->manager->tool == TOOL_PACMAN) {
        finding_add_hint(arena, finding, true,
                         "Install NVIDIA's fabric manager of exactly version %s%s, and then start it.",
                         release, others);
        return;
    }

    const char *name = package_name(setup, release);
    DriverOrder order = order_replacement(setup, release, strings_of_one(arena, name));
    if (!can_be_ordered(setup, &order)) {
        finding_add_hint(arena, finding, true,
                         "Install %s of exactly version %s from NVIDIA's CUDA repository%s, and then start "
                         "it. If that version is not there, change the driver to one that is.",
                         name, release, others);
        return;
    }
    if (with_subnet_manager) {
        VEC_PUSH(arena, order.action.packages, "nvlsm");
        VEC_PUSH(arena, order.action.packages, "infiniband-diags");
    }
    Hint *hint = finding_add_hint(arena, finding, true, "Install %s of exactly version %s%s, and start it.",
                                  name, release, others);
    VEC_PUSH(arena, hint->actions, order.action);
    add_start(checkup, hint, with_subnet_manager);
}

void advise_starting_fabric_manager(Checkup *checkup, Finding *finding, bool is_masked, bool is_nvlink5) {
    Arena *arena = checkup->arena;
    Hint *hint = finding_add_hint(arena, finding, true, "Start it, now and at each boot.");
    if (is_masked)
        hint_add_command(arena, hint, STRINGS("systemctl", "unmask", FABRIC_MANAGER_UNIT));
    add_start(checkup, hint, is_nvlink5);
    hint_add_inspection(arena,
                        finding_add_hint(arena, finding, true, "If it stops again, its log has the reason."),
                        STRINGS("journalctl", "--boot", "--unit", FABRIC_MANAGER_UNIT));
}
