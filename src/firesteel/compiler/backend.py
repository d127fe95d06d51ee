"""LLVM, which is imported only when a kernel isn't in the cache."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from llvmlite import binding as llvm

from firesteel.compiler import linker

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()


def _machine() -> Any:
    model = {"reloc": "pic", "codemodel": "small"} if linker.IS_OWN else {"jit": True}
    target = llvm.Target.from_default_triple()
    return target.create_target_machine(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), 2, **model)


def object_code(source: str) -> bytes:
    machine, module = _machine(), llvm.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def link(elf: bytes, symbols: Mapping[str, int]) -> tuple[int, Any]:
    """The address of the function `kernel`, and what keeps it there."""
    for name, address in symbols.items():
        llvm.add_symbol(name, address)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(elf))
    engine.finalize_object()
    return engine.get_function_address("kernel"), engine
