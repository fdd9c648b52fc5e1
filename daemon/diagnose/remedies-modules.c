/* Remedies through the cluster's `module` command, which keeps a package's variables together. */
#include "base/path.h"
#include "diagnose/proposer.h"

static EnvironmentModules modules_of(const Proposer *proposer) {
    return inquiry_modules(proposer->diagnosis->attempt->inquiry);
}

static Action module_action(Arena *arena, ActionKind kind, const EnvironmentModule *module) {
    return (Action){kind, module->name, strings_join(arena, module->file.appended, ":"),
                    strings_join(arena, module->file.prepended, ":")};
}

/* One that is named without its version, or adds no directory, is simulated as changing nothing. */
static void add_load(const Proposer *proposer, const char *name, Actions *actions) {
    EnvironmentModules modules = modules_of(proposer);
    Action load = {ACTION_LOAD_MODULE, name, "", ""};
    FOR_EACH (module, modules) {
        bool is_rival =
            module.loaded && has_slash(name) && !streq(module.name, name) &&
            streq(path_dirname(proposer->arena, module.name), path_dirname(proposer->arena, name));
        if (is_rival)
            VEC_PUSH(proposer->arena, *actions,
                     module_action(proposer->arena, ACTION_UNLOAD_MODULE, &module));
        if (streq(module.name, name))
            load = module_action(proposer->arena, ACTION_LOAD_MODULE, &module);
    }
    VEC_PUSH(proposer->arena, *actions, load);
}

static void propose_load(Proposer *proposer, const EnvironmentModule *module) {
    Actions actions = {0};
    FOR_EACH (name, module->first)
        add_load(proposer, name, &actions);
    /* It is loaded, and something has overwritten LD_LIBRARY_PATH since. */
    if (module->loaded)
        VEC_PUSH(proposer->arena, actions, module_action(proposer->arena, ACTION_UNLOAD_MODULE, module));
    add_load(proposer, module->name, &actions);
    propose(proposer, actions.items, actions.n, "load the module %s%s", module->name,
            module->loaded ? " again" : "");
}

void load_module(Proposer *proposer) {
    Copies good = proposer->diagnosis->good;
    EnvironmentModules modules = good.n > 0 ? modules_of(proposer) : (EnvironmentModules){0};
    FOR_EACH (module, modules) {
        bool has_it = false;
        FOR_EACH (copy, good)
            has_it |= copy.exact && module_leads_to(proposer->host, &module, copy.directory);
        if (has_it && proposer->plans.n < COPIES_TRIED_MAX)
            propose_load(proposer, &module);
    }
}

void unload_module(Proposer *proposer) {
    const Step *blocker = proposer->diagnosis->blocker;
    if (!blocker || blocker->source != SOURCE_LD_LIBRARY_PATH)
        return;
    EnvironmentModules modules = modules_of(proposer);
    FOR_EACH (module, modules)
        if (module.loaded && module_leads_to(proposer->host, &module, blocker->directory))
            propose(proposer, ACTIONS(module_action(proposer->arena, ACTION_UNLOAD_MODULE, &module)),
                    "unload the module %s", module.name);
}
