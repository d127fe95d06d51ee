project(
  'firesteel',
  'cpp', 'cython',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'cpp_std=c++17', 'cython_language=cpp'],
)

# ext/NAME.pyx builds to firesteel._ext.NAME.
modules = [
  'arena',
  'arrange',
  'bitmaps',
  'building',
  'casing',
  'cells',
  'centres',
  'civil',
  'convert',
  'dates',
  'digests',
  'distances',
  'documents',
  'encoding',
  'exact',
  'features',
  'factors',
  'foreign',
  'forests',
  'formatting',
  'grouped',
  'hashes',
  'hashtables',
  'histograms',
  'items',
  'keyfields',
  'keys',
  'lines',
  'matching',
  'moments',
  'moving',
  'neighbours',
  'numerals',
  'pages',
  'parsing',
  'process',
  'regex',
  'rewriting',
  'rows',
  'searching',
  'separated',
  'showing',
  'slicing',
  'sliding',
  'splits',
  'splitting',
  'statistics',
  'summing',
  'tape',
  'text',
  'timetext',
  'transcoding',
  'trees',
  'twister',
  'urls',
  'vectors',
  'wide',
  'writables',
  'xorshift',
]

fs = import('fs')
py = import('python').find_installation(pure: false)

# Cython finds a .pxd by its full name, so `from .arena cimport ...` needs ext/ to appear as firesteel/_ext.
packages = meson.current_build_dir() / 'packages'
run_command('mkdir', '-p', packages / 'firesteel', check: true)
run_command('ln', '-sfn', meson.current_source_dir() / 'ext', packages / 'firesteel/_ext', check: true)

checks = get_option('bounds_checks') ? 'True' : 'False'
cython_args = [
  '-I', packages,
  '-I', meson.current_source_dir() / 'ext',
  '-X', 'boundscheck=' + checks,
  '-X', 'initializedcheck=' + checks,
  '-X', 'wraparound=False',
  '-X', 'cdivision=True',
  '--shared', 'firesteel._ext._cyutility',
]

# No -march=native, as login and compute nodes differ. No fused multiply-add, so floats round as in CPython.
cpp_args = meson.get_compiler('cpp').get_supported_arguments('-ffp-contract=off')

# Cython's memoryview code is most of a small module, so all share one copy.
cython = find_program(meson.get_compiler('cython').cmd_array()[0])
shared_code = custom_target(output: '_cyutility.cpp', command: [cython, '--cplus', '-3', '--generate-shared=@OUTPUT@'])
py.extension_module('_cyutility', shared_code, install: true, subdir: 'firesteel/_ext')

foreach name : modules
  py.extension_module(
    name,
    'ext' / name + '.pyx',
    cython_args: cython_args + ['--module-name', 'firesteel._ext.' + name],
    cpp_args: cpp_args,
    include_directories: 'ext',
    dependencies: dependency('threads'),
    install: true,
    subdir: 'firesteel/_ext',
  )
  stub = 'src/firesteel/_ext' / name + '.pyi'
  if fs.exists(stub)
    py.install_sources(stub, subdir: 'firesteel/_ext')
  endif
endforeach

# _ext is installed file by file because a checkout keeps its in-place builds there.
py.install_sources('src/firesteel/_ext/__init__.py', subdir: 'firesteel/_ext')
install_subdir('src/firesteel', install_dir: py.get_install_dir(), exclude_directories: ['_ext'])
