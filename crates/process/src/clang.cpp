// Runs one compilation in Clang's library, which has no C interface for that.

#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Driver/Compilation.h>
#include <clang/Driver/Driver.h>
#include <clang/Driver/Job.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/IPO/Internalize.h>
#include <unistd.h>

// `LateBitcode` in clang.rs.
struct LateBitcode {
    bool (*write)(void *state);
    void *state;
};

// Does what `-mlink-builtin-bitcode` does for a file of data, but only when the last function's code is all but emitted. LLVM
// emits variables after functions.
struct LinkLate : llvm::FunctionPass {
    static inline char ID = 0;
    LateBitcode late;
    std::string path;

    LinkLate(LateBitcode late, std::string path) : FunctionPass(ID), late(late), path(std::move(path)) {}

    void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }

    bool runOnFunction(llvm::Function &function) override {
        llvm::Module &module = *function.getParent();
        auto is_defined = [](const llvm::Function &it) { return !it.isDeclaration(); };
        if (std::any_of(std::next(function.getIterator()), module.end(), is_defined)) return false;
        // The writer has said what failed, and the driver removes Clang's unfinished output.
        if (!late.write(late.state)) _exit(1);
        llvm::SMDiagnostic fault;
        std::unique_ptr<llvm::Module> other = llvm::parseIRFile(path, fault, module.getContext());
        auto internalize = [](llvm::Module &linked, const llvm::StringSet<> &names) {
            llvm::internalizeModule(linked, [&](const llvm::GlobalValue &it) { return !names.contains(it.getName()); });
        };
        if (!other || llvm::Linker::linkModules(module, std::move(other), llvm::Linker::LinkOnlyNeeded, internalize))
            llvm::report_fatal_error(llvm::Twine("cannot link ") + path);
        return false;
    }
};

// Bitcode in the output must be whole before the back end starts.
static bool emits_only_machine_code(const clang::FrontendOptions &frontend, const clang::CodeGenOptions &code) {
    auto action = frontend.ProgramAction;
    bool keeps_bitcode = code.PrepareForLTO || code.getEmbedBitcode() != clang::CodeGenOptions::Embed_Off;
    return (action == clang::frontend::EmitObj || action == clang::frontend::EmitAssembly) && !keeps_bitcode;
}

// For the process's last compilation only, as it stays in force.
static void put_off_last_link(clang::CodeGenOptions &code, LateBitcode late) {
    std::string path = code.LinkBitcodeFiles.back().Filename;
    code.LinkBitcodeFiles.pop_back();
    new llvm::RegisterTargetPassConfigCallback([=](auto &, auto &, llvm::TargetPassConfig *passes) {
        passes->insertPass(&llvm::PatchableFunctionID, new LinkLate(late, path));
    });
}

// Null for the actions that are left to Clang's own program, which keeps their code out of accc.
static std::unique_ptr<clang::FrontendAction> action_for(const clang::CompilerInstance &compiler) {
    const clang::FrontendOptions &frontend = compiler.getFrontendOpts();
    const clang::PreprocessorOutputOptions &text = compiler.getPreprocessorOutputOpts();
    bool rewrites = text.RewriteIncludes || text.RewriteImports || frontend.FixAndRecompile;
    if (rewrites || frontend.ShowHelp || frontend.ShowVersion || frontend.EmitSymbolGraph) return nullptr;
    switch (frontend.ProgramAction) {
    case clang::frontend::PrintPreprocessedInput: return std::make_unique<clang::PrintPreprocessedAction>();
    case clang::frontend::ParseSyntaxOnly: return std::make_unique<clang::SyntaxOnlyAction>();
    case clang::frontend::EmitBC: return std::make_unique<clang::EmitBCAction>();
    case clang::frontend::EmitAssembly: return std::make_unique<clang::EmitAssemblyAction>();
    case clang::frontend::EmitObj: return std::make_unique<clang::EmitObjAction>();
    default: return nullptr;
    }
}

// Returns the exit status. For any command line that is not one plain compilation, it does nothing and returns -1.
extern "C" int accc_clang(int count, const char **arguments, bool is_last, const LateBitcode *late) {
    // The driver takes the choice of colours from here.
    auto options = clang::CreateAndPopulateDiagOpts({arguments, size_t(count)});
    // Complaints about the command line are only counted: Clang's own program words them.
    clang::DiagnosticConsumer complaints;
    clang::DiagnosticsEngine engine(clang::DiagnosticIDs::create(), *options, &complaints, false);
    clang::driver::Driver driver(arguments[0], llvm::sys::getDefaultTargetTriple(), engine);
    const clang::driver::Compilation *plan = driver.BuildCompilation({arguments, size_t(count)});
    if (!plan || plan->getJobs().size() != 1) return -1;
    llvm::ArrayRef<const char *> job = plan->getJobs().begin()->getArguments();
    if (job.empty() || llvm::StringRef(job[0]) != "-cc1") return -1;

    auto compiler = std::make_unique<clang::CompilerInstance>();
    clang::CompilerInvocation::CreateFromArgs(compiler->getInvocation(), job.drop_front(), engine, arguments[0]);
    if (complaints.getNumErrors() || complaints.getNumWarnings()) return -1;
    clang::FrontendOptions &frontend = compiler->getFrontendOpts();
    clang::CodeGenOptions &code = compiler->getCodeGenOpts();
    bool has_reports = !frontend.TimeTracePath.empty() || code.TimePasses;
    bool changes_llvm = !frontend.LLVMArgs.empty() || !frontend.Plugins.empty() || !code.PassPlugins.empty();
    std::unique_ptr<clang::FrontendAction> action = action_for(*compiler);
    if (!action || has_reports || changes_llvm) return -1;
    if (!llvm::Triple(compiler->getTargetOpts().Triple).isX86()) return -1;
    if (late && emits_only_machine_code(frontend, code))
        put_off_last_link(code, *late);
    else if (late && !late->write(late->state))
        return 1;

    llvm::InitializeNativeTarget();
    if (frontend.ProgramAction != clang::frontend::PrintPreprocessedInput) {
        llvm::InitializeNativeTargetAsmPrinter();
        llvm::InitializeNativeTargetAsmParser();
    }
    frontend.DisableFree = code.DisableFree = is_last;
    // Unless this is the last step, standard error is being collected, and only an abort would be noticed.
    llvm::ScopedFatalErrorHandler handler(is_last ? nullptr : +[](void *, const char *, bool) { abort(); });
    compiler->createVirtualFileSystem();
    compiler->createDiagnostics();
    bool succeeded = compiler->ExecuteAction(*action);
    if (is_last) {
        llvm::BuryPointer(std::move(action));
        llvm::BuryPointer(std::move(compiler));
    }
    llvm::outs().flush();
    return succeeded ? 0 : 1;
}
