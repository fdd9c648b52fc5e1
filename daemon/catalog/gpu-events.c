/* The meanings of Xids follow NVIDIA's catalogue. The severities are our judgement: an error if the GPU stays
 * unfit for work, a warning if it has hurt a program and works on, and a note if the program was to blame. */
#include "catalog/gpu-events.h"

#define NOTE(recovery, ...)                                                                                  \
    { SEVERITY_NOTE, RECOVERY_##recovery, __VA_ARGS__ }
#define WARNING(recovery, ...)                                                                               \
    { SEVERITY_WARNING, RECOVERY_##recovery, __VA_ARGS__ }
#define ERROR(recovery, ...)                                                                                 \
    { SEVERITY_ERROR, RECOVERY_##recovery, __VA_ARGS__ }

#define OFF_BUS ERROR(FIND_CARD, "it no longer answers on the PCI bus")
#define BAD_COMMANDS NOTE(RESTART_PROGRAM, "a program sent it malformed commands")
#define CONTEXT_FIRMWARE NOTE(WATCH, "its context-switch firmware had trouble")
#define MEMORY_DETAIL NOTE(NONE, "there is more to say about a memory error")

static const struct {
    unsigned xid;
    GpuEventMeaning meaning;
} xids[] = {
    {8, NOTE(RESTART_PROGRAM, "a program's work stalled until the watchdog fired")},
    {11, BAD_COMMANDS},
    {13, NOTE(RESTART_PROGRAM, "a program's GPU code faulted")},
    {25, BAD_COMMANDS},
    {31, NOTE(RESTART_PROGRAM, "a program used a GPU address that is not mapped")},
    {32, BAD_COMMANDS},
    {38, CONTEXT_FIRMWARE},
    {43, NOTE(NONE, "a program's work was stopped after it had faulted")},
    {44, CONTEXT_FIRMWARE},
    {45, NOTE(NONE, "a program's work was torn down, after a kill or another fault")},
    {46, ERROR(RESET, "it timed out")},
    {48, ERROR(RESET, "its memory had an uncorrectable error")},
    {54, ERROR(CHECK_POWER, "a power cable is not connected")},
    {61, ERROR(RESET, "its power microcontroller hit a breakpoint")},
    {62, ERROR(RESET, "its power microcontroller halted")},
    {63, NOTE(WATCH, "a bad row of its memory will be remapped at the next reset")},
    {64, ERROR(REPLACE, "a bad row of its memory could not be remapped")},
    {68, NOTE(RESTART_PROGRAM, "its video decoder faulted")},
    {69, BAD_COMMANDS},
    {74, WARNING(RESET, "an NVLink had an error")},
    {XID_OFF_BUS, OFF_BUS},
    {92, NOTE(WATCH, "its memory had many errors, which were corrected")},
    {94, WARNING(RESTART_PROGRAM, "a memory error hit one program, and was confined to it")},
    {95, ERROR(RESET, "a memory error could not be confined to one program")},
    {109, WARNING(RESET, "a context switch timed out")},
    {110, ERROR(RESET, "it had a security fault")},
    {119, ERROR(RESET, "its GSP firmware did not answer")},
    {120, ERROR(RESET, "its GSP firmware crashed")},
    {121, NOTE(NONE, "its chip-to-chip link had an event")},
    {136, ERROR(RESET, "a link failed to train")},
    {137, NOTE(NONE, "a program caused an NVLink privilege error")},
    {140, ERROR(RESET, "its memory had an error that the driver could not handle")},
    {143, ERROR(RESET, "it failed to start")},
    {155, ERROR(RESET, "an NVLink went down")},
    {158, ERROR(RESET, "it had a fatal timeout")},
    {171, MEMORY_DETAIL},
    {172, MEMORY_DETAIL},
};

/* For the Xids whose own text says how bad they are. */
static const struct {
    const char *qualifier;
    GpuEventMeaning meaning;
} qualified_xids[] = {
    {"Fatal", ERROR(RESET, "an NVLink had a fatal error")},
    {"Nonfatal", NOTE(NONE, "an NVLink had an error that was not fatal")},
    {"None", NOTE(NONE, "the driver no longer asks for any recovery")},
    {"GPU Reset Required", ERROR(RESET, "the driver asks for a reset")},
    {"Node Reboot Required", ERROR(REBOOT, "the driver asks for a reboot")},
    {"Drain P2P", WARNING(RESTART_PROGRAM, "the driver asks that all traffic between GPUs be stopped")},
    {"Drain and Reset", WARNING(RESET, "the driver asks for a reset once the running work is done")},
    {"Recover IMEX Domain", ERROR(RESET_FABRIC, "the driver asks that its IMEX domain be recovered")},
};

static const GpuEventMeaning unknown_xid = WARNING(WATCH, "it had a fault that gpulib does not know");

static const GpuEventMeaning others[KERNEL_KIND_COUNT] = {
    [KERNEL_SXID_FATAL] = ERROR(RESET_FABRIC, "it had a fatal error", true),
    [KERNEL_SXID_NONFATAL] = NOTE(NONE, "it had an error that was not fatal", true),
    [KERNEL_OFF_BUS] = OFF_BUS,
    [KERNEL_VANISHED] = ERROR(FIND_CARD, "it is no longer among the PCI devices"),
    [KERNEL_INIT_FAILED] = ERROR(CHECK_FIRMWARE, "the driver could not start it", true),
    [KERNEL_NO_ADDRESS_SPACE] = ERROR(CHECK_ADDRESS_SPACE, "it was given no PCI address space"),
    [KERNEL_WAKE_FAILED] = ERROR(REBOOT, "it did not wake from a power-saving state"),
    [KERNEL_AER_CORRECTED] = NOTE(WATCH, "its PCIe link had errors, which were corrected"),
    [KERNEL_AER_NONFATAL] = WARNING(CHECK_SLOT, "its PCIe link had an error that was not corrected"),
    [KERNEL_AER_FATAL] = ERROR(CHECK_SLOT, "its PCIe link had a fatal error"),
    [KERNEL_AMD_RING_TIMEOUT] = WARNING(RESTART_PROGRAM, "work on one of its rings hung", true),
    [KERNEL_AMD_SOFT_RECOVERY] = NOTE(RESTART_PROGRAM, "a program's work hung, and was cancelled", true),
    [KERNEL_AMD_RESET_FAILED] = ERROR(REBOOT, "the driver could not reset it"),
    [KERNEL_AMD_RAS_CORRECTABLE] = NOTE(WATCH, "it had hardware errors, which were corrected"),
    [KERNEL_AMD_RAS_UNCORRECTABLE] = ERROR(REBOOT, "it had an uncorrectable hardware error"),
    [KERNEL_AMD_RAS_THRESHOLD] = ERROR(REPLACE, "it has more bad memory pages than it can retire"),
    [KERNEL_AMD_PAGE_FAULT] = NOTE(RESTART_PROGRAM, "a program used a GPU address that is not mapped"),
    [KERNEL_INTEL_HANG] = WARNING(RESTART_PROGRAM, "work on it hung, and the driver began a reset"),
    [KERNEL_INTEL_WEDGED] = ERROR(REBOOT, "the driver has given it up after a hang"),
};

static const char *const advice[RECOVERY_COUNT] = {
    [RECOVERY_NONE] = "Nothing needs doing for this alone",
    [RECOVERY_RESTART_PROGRAM] = "Start the program that was hit again. If many different programs are hit, "
                                 "suspect the driver or the card",
    [RECOVERY_WATCH] =
        "Watch whether it recurs. If the count keeps rising, run the vendor's diagnostics on the card",
    [RECOVERY_RESET] = "Stop the programs that use the GPU and reset it, or else reboot. If the fault "
                       "recurs, have the card checked",
    [RECOVERY_RESET_FABRIC] = "Stop all GPU work and reset every GPU and NVSwitch, or else reboot",
    [RECOVERY_REBOOT] = "Reboot. If the fault recurs, have the card checked",
    [RECOVERY_CHECK_POWER] = "Switch the machine off, and check the card's power cables",
    [RECOVERY_CHECK_SLOT] = "Switch the machine off, and reseat the card and its riser",
    [RECOVERY_CHECK_FIRMWARE] =
        "Check that the firmware files for this driver are installed, then switch the machine off and on",
    [RECOVERY_CHECK_ADDRESS_SPACE] =
        "Enable \"Above 4G Decoding\" in the machine's firmware setup, or boot with pci=realloc",
    [RECOVERY_REPLACE] = "Reboot, and plan to replace the card: its memory is failing",
    [RECOVERY_FIND_CARD] = "Switch the machine off and on. If the card stays away or leaves again, check its "
                           "power, cooling and seating, or replace it",
};

static GpuEventMeaning xid_meaning(const KernelEvent *event) {
    FOR_ROWS (row, qualified_xids)
        if (streq_ptr(row->qualifier, event->qualifier))
            return row->meaning;
    FOR_ROWS (row, xids)
        if (row->xid == leading_number(event->code))
            return row->meaning;
    return unknown_xid;
}

GpuEventMeaning gpu_event_meaning(const KernelEvent *event) {
    if (event->kind != KERNEL_XID)
        return others[event->kind];
    GpuEventMeaning meaning = xid_meaning(event);
    meaning.has_code = true;
    return meaning;
}

const char *recovery_advice(Recovery recovery) {
    return advice[recovery];
}
