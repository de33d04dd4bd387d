// The pass plugin's entry: hands the module to the rewriter as text, and links the clones that come back into it.
//
// It is built against the user's compiler, LLVM 17 or later. The rewriter's shared library is linked in as data, so
// that the plugin is one file. The module's own functions are never replaced, so their machine code cannot change.

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "llvm/AsmParser/LLParser.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Cloning.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#pragma GCC visibility push(hidden)
extern "C" const char omniprobe_library_start[], omniprobe_library_end[];
extern "C" const unsigned omniprobe_clones;
extern "C" const bool omniprobe_copies_use_own_alignment;
#pragma GCC visibility pop

using namespace llvm;

namespace {

// These match src/lib.rs.
struct Text {
  const char *start;
  size_t length;
};
enum Answer { MODULE, WARNING, ERROR, ANSWERS };
using MergingPasses = Text(unsigned);
using Rewrite = void(Text, Text, unsigned, bool, void (*)(void *, Answer, Text), void *);

void *openRewriter() {
  // The file stays open: were its number used again, dlopen would take another library for this one.
  int file = syscall(SYS_memfd_create, "omniprobe-rewriter", /*MFD_CLOEXEC*/ 1);
  for (const char *next = omniprobe_library_start; next < omniprobe_library_end;) {
    ssize_t written = write(file, next, omniprobe_library_end - next);
    if (written <= 0) return nullptr;
    next += written;
  }
  return dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW | RTLD_LOCAL);
}

std::string print(const Module &module) {
  std::string text;
  raw_string_ostream(text) << module;
  return text;
}

// Names are all that ties the clones to the module, so until they are linked every global has one that links.
class Exposure {
  struct Former {
    GlobalValue *global;
    GlobalValue::LinkageTypes linkage;
    bool named;
  };
  std::vector<Former> former;

public:
  explicit Exposure(Module &module) {
    for (GlobalValue &global : module.global_values()) {
      if (global.hasAppendingLinkage()) continue;
      former.push_back({&global, global.getLinkage(), global.hasName()});
      if (!global.hasName()) global.setName("omniprobe.unnamed");
    }
  }

  void makeLinkable() {
    for (Former &each : former)
      if (!each.global->isDeclaration()) each.global->setLinkage(GlobalValue::ExternalLinkage);
  }

  ~Exposure() {
    for (Former &each : former) {
      each.global->setLinkage(each.linkage);
      if (!each.named) each.global->setName("");
    }
  }
};

// The module as the back end will have it when it picks memory instructions.
std::string printMerged(const Module &module, PassBuilder &builder, Text pipeline) {
  std::unique_ptr<Module> copy = CloneModule(module);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  if (!errorToBool(builder.parsePassPipeline(passes, StringRef(pipeline.start, pipeline.length))))
    passes.run(*copy, modules);
  return print(*copy);
}

// Gives null, and says why, unless `text` is a valid module.
std::unique_ptr<Module> parse(const std::string &text, LLVMContext &context, std::string &why) {
  auto module = std::make_unique<Module>("omniprobe", context);
  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(text), SMLoc());
  SMDiagnostic diagnostic;
  bool discarding = context.shouldDiscardValueNames();
  context.setDiscardValueNames(false);
  // Upgrading debug information would end the process if the module were invalid.
  bool failed = LLParser(text, sources, diagnostic, module.get(), nullptr, context).Run(/*UpgradeDebugInfo=*/false);
  context.setDiscardValueNames(discarding);
  if (failed) {
    why = (diagnostic.getMessage() + " in: " + diagnostic.getLineContents().take_front(200)).str();
    return nullptr;
  }
  StripDebugInfo(*module);
  raw_string_ostream complaints(why);
  return verifyModule(*module, &complaints) ? nullptr : std::move(module);
}

// Makes whatever `module` already has yield to it when `rewritten` is linked in.
void keepOnlyAdditions(Module &rewritten, const Module &module) {
  for (GlobalVariable &variable : make_early_inc_range(rewritten.globals()))
    if (variable.hasAppendingLinkage() && variable.getName() != "llvm.used") variable.eraseFromParent();
  for (GlobalValue &global : rewritten.global_values()) {
    if (global.isDeclaration() || global.hasAppendingLinkage() || !module.getNamedValue(global.getName())) continue;
    global.setLinkage(GlobalValue::LinkOnceODRLinkage);
    if (auto *object = dyn_cast<GlobalObject>(&global)) object->setComdat(nullptr);
  }
  for (NamedMDNode &node : make_early_inc_range(rewritten.named_metadata())) node.eraseFromParent();
  rewritten.setModuleInlineAsm(StringRef());
}

// The type of `level` changed in LLVM 23, and only its named values can be used with both.
unsigned number(OptimizationLevel level) {
  if (level == OptimizationLevel::O0) return 0;
  if (level == OptimizationLevel::O1) return 1;
  return level == OptimizationLevel::O3 ? 3 : 2;
}

// LLVM's base classes for passes differ between releases, so this has none and spells out what they would give.
struct AddClones {
  PassBuilder &builder;
  unsigned level;

  AddClones(PassBuilder &builder, unsigned level) : builder(builder), level(level) {}
  static bool isRequired() { return true; }
  static StringRef name() { return "omniprobe"; }
  template <class Names> void printPipeline(raw_ostream &out, Names) { out << name(); }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    if (!Triple(module.getTargetTriple()).isAMDGCN()) return PreservedAnalyses::all();
    std::string answers[ANSWERS];
    instrument(module, answers);
    // Not a diagnostic, which -Werror would turn into a failure.
    if (!answers[WARNING].empty())
      errs() << "omniprobe: warning: the kernels of " << module.getSourceFileName()
             << " are compiled without instrumentation: " << StringRef(answers[WARNING]).split('\n').first << "\n";
    if (!answers[ERROR].empty()) module.getContext().emitError("omniprobe: " + answers[ERROR]);
    return PreservedAnalyses::none();
  }

  void instrument(Module &module, std::string *answers) {
    static void *rewriter = openRewriter();
    if (!rewriter) {
      answers[WARNING] = "the plugin cannot load its rewriter, for which it needs memfd_create and /proc";
      return;
    }
    auto *mergingPasses = reinterpret_cast<MergingPasses *>(dlsym(rewriter, "omniprobe_merging_passes"));
    auto *rewrite = reinterpret_cast<Rewrite *>(dlsym(rewriter, "omniprobe_rewrite"));

    Exposure exposure(module);
    std::string unmerged = print(module), merged = printMerged(module, builder, mergingPasses(level));
    auto keep = [](void *answers, Answer kind, Text text) {
      static_cast<std::string *>(answers)[kind].assign(text.start, text.length);
    };
    rewrite({merged.data(), merged.size()}, {unmerged.data(), unmerged.size()}, omniprobe_clones,
            omniprobe_copies_use_own_alignment, keep, answers);
    if (answers[MODULE].empty()) return;
    std::unique_ptr<Module> rewritten = parse(answers[MODULE], module.getContext(), answers[WARNING]);
    if (!rewritten) return;
    keepOnlyAdditions(*rewritten, module);
    exposure.makeLinkable();
    if (Linker::linkModules(module, std::move(rewritten))) answers[ERROR] = "the clones could not be linked";
  }
};

} // namespace

extern "C" __attribute__((visibility("default"))) PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "omniprobe", "1", [](PassBuilder &builder) {
            // LLVM 20 added a third parameter.
            builder.registerOptimizerLastEPCallback([&builder](ModulePassManager &passes, OptimizationLevel level, auto...) {
              passes.addPass(AddClones(builder, number(level)));
            });
          }};
}
