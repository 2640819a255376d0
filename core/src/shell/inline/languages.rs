//! What is known of each scripting language.

use crate::text::among;

pub(in crate::shell) struct Language {
    pub name: &'static str,
    pub comment: &'static str,
    pub sigils: &'static str,
    /// The quotes inside which `interpolation` opens code.
    pub interpolates: &'static str,
    pub interpolation: &'static str,
    pub has_regexes: bool,
    /// Perl and Ruby: `-n`, `-p` and `-i`, calls without parentheses, and commands in backticks.
    pub has_line_loops: bool,
    /// Modules in which everything is harmless.
    pub harmless_modules: &'static str,
    /// Modules in which only the calls that are listed below are understood.
    pub mixed_modules: &'static str,
    /// Keywords, functions and methods that change nothing outside the process.
    pub harmless: &'static str,
    /// Names that make code unknown even where they are not called.
    pub forbidden: &'static str,
    /// One line for each effect, then the calls that have it. `self-` effects act on the receiver.
    actions: &'static str,
}

impl Language {
    pub fn knows(&self, module: &str) -> bool {
        among(module, self.harmless_modules) || among(module, self.mixed_modules)
    }

    pub fn action(&self, call: &str) -> Option<&'static str> {
        let mut lines = self.actions.lines().filter_map(|line| line.trim_start().split_once(": "));
        lines.find(|(_, calls)| among(call, calls)).map(|(action, _)| action)
    }
}

const PLAIN: Language = Language {
    name: "awk",
    comment: "#",
    sigils: "",
    interpolates: "",
    interpolation: "{",
    has_regexes: true,
    has_line_loops: false,
    harmless_modules: "",
    mixed_modules: "",
    harmless: "",
    forbidden: "",
    actions: "",
};

pub(in crate::shell) static AWK: Language = PLAIN;

pub(in crate::shell) static PYTHON: Language = Language {
    name: "Python",
    has_regexes: false,
    harmless_modules: "__future__ abc argparse array ast base64 binascii bisect calendar cmath collections colorsys \
        copy csv dataclasses datetime decimal difflib dis email enum errno filecmp fnmatch fractions functools \
        getpass glob hashlib heapq hmac html inspect ipaddress itertools json keyword linecache locale math \
        mimetypes numbers operator platform pprint random re secrets shlex site stat statistics string struct \
        sysconfig textwrap time tokenize toml tomli tomllib traceback types typing unicodedata uuid warnings yaml \
        zlib zoneinfo",
    mixed_modules: "bz2 codecs configparser contextlib gzip importlib io lzma numpy os pandas pathlib pkgutil \
        shutil socket sqlite3 subprocess sys tarfile tempfile urllib xml zipfile",
    harmless: "and assert elif else except for if in is lambda not or raise return while with yield import \
        abs all any ascii bin bool bytearray bytes callable chr complex dict dir divmod enumerate exit filter float \
        format frozenset hasattr hash help hex id int isinstance issubclass iter len list map max min next object \
        oct ord pow print quit range repr reversed round set slice sorted str sum super tuple type vars zip \
        Exception KeyError RuntimeError SystemExit ValueError TypeError AssertionError \
        add append bit_length capitalize casefold center clear copy count decode difference discard encode \
        endswith expandtabs extend find from_bytes fromhex fromkeys get index insert intersection isalnum isalpha \
        isascii isdigit isidentifier islower isnumeric isspace issubset issuperset isupper items join keys ljust \
        lower lstrip partition pop popitem popleft remove removeprefix removesuffix reverse rfind rindex rjust \
        rpartition rsplit rstrip setdefault sort split splitlines startswith strip swapcase title to_bytes \
        translate maketrans union update upper values zfill most_common elements total \
        end findall finditer fullmatch group groupdict groups match search span start sub subn \
        digest hexdigest date isoformat strftime timestamp total_seconds weekday astimezone \
        close flush getvalue isatty read readline readlines seek tell write writelines writerow writerows \
        writeheader BytesIO StringIO TextIOWrapper suppress redirect_stdout \
        abspath access basename commonpath commonprefix cpu_count dirname exists expanduser expandvars getcwd \
        getenv getmtime getctime getpid getsize getuid isabs isdir isfile islink lexists listdir lstat normpath \
        readlink realpath relpath samefile scandir splitext stat uname urandom walk getsizeof getrecursionlimit \
        getdefaultencoding getfilesystemencoding Path PurePath PurePosixPath absolute as_posix cwd glob home \
        is_absolute is_dir is_file is_relative_to is_symlink iterdir joinpath relative_to resolve rglob with_name \
        with_stem with_suffix disk_usage get_terminal_size which gettempdir mkdtemp TemporaryDirectory gethostname \
        decompress compress extractfile getinfo getmember getmembers getnames infolist is_tarfile is_zipfile \
        namelist printdir testzip ConfigParser read_string sections options has_option has_section getint \
        getboolean find_spec version distributions iter_modules parse_qs parse_qsl quote unquote urlencode urljoin \
        urlparse urlsplit fromstring getroot parse parseString toprettyxml tostring findtext \
        DataFrame Series array arange describe groupby head info isna mean median nunique std tail to_dict \
        cursor fetchall fetchmany fetchone commit to_string tolist unique value_counts zeros ones",
    forbidden: "eval exec getattr setattr globals locals __import__ __builtins__ __subclasses__ breakpoint \
        argparse.FileType os.open os.fdopen yaml.unsafe_load",
    actions: "
        opens: open ZipFile GzipFile TarFile
        enters: os.chdir
        connects: sqlite3.connect
        queries: execute executemany executescript
        reads: read_csv read_json
        self-reads: read_text read_bytes
        self-writes: write_text write_bytes
        writes: os.truncate to_csv
        touches: os.mkdir os.makedirs os.chmod os.utime os.chown os.mkfifo os.rmdir extractall
        touches-second: os.symlink os.link
        self-touches: touch mkdir chmod symlink_to rmdir
        deletes: os.remove os.unlink
        self-deletes: unlink
        purges: shutil.rmtree
        copies: shutil.copy shutil.copy2 shutil.copyfile shutil.copytree
        moves: os.rename os.replace shutil.move
        self-moves: rename replace
        runs: os.system os.popen subprocess.run subprocess.call subprocess.check_call subprocess.check_output
        runs: subprocess.Popen subprocess.getoutput",
    ..PLAIN
};

pub(in crate::shell) static JAVASCRIPT: Language = Language {
    name: "JavaScript",
    comment: "//",
    interpolates: "`",
    interpolation: "${",
    harmless_modules: "Array BigInt Buffer Date Intl JSON Map Math Number Object Promise RegExp Set String Symbol URL \
        assert buffer console crypto os path perf_hooks querystring readline url util zlib",
    mixed_modules: "child_process fs fs/promises process",
    harmless: "async await case catch else for function if in of return switch throw typeof void while \
        Boolean Error TextDecoder TextEncoder TypeError URLSearchParams Uint8Array atob btoa decodeURI \
        decodeURIComponent encodeURI encodeURIComponent isFinite isNaN parseFloat parseInt setTimeout \
        structuredClone add at charAt charCodeAt codePointAt concat delete endsWith entries every exec fill filter \
        finally find findIndex findLast flat flatMap forEach get has hasOwnProperty includes indexOf join keys \
        lastIndexOf localeCompare map match matchAll normalize padEnd padStart pop push reduce repeat replace \
        replaceAll reverse search set shift slice some sort splice split startsWith substr substring test then \
        toFixed toISOString toJSON toLocaleString toLowerCase toSorted toString toUpperCase trim trimEnd trimStart \
        unshift values getTime getFullYear getMonth getDate format encode decode \
        access accessSync closeSync existsSync globSync isDirectory isFile isSymbolicLink lstat lstatSync readdir \
        readdirSync readlinkSync realpathSync stat statSync createInterface createHash digest update randomUUID \
        basename dirname extname relative resolve parse inspect gunzipSync platform cpus homedir tmpdir \
        cwd end exit hrtime log memoryUsage on once pipe read resume setEncoding uptime write writeSync",
    forbidden: "eval Function Reflect process.binding process.kill",
    actions: "
        opens: openSync
        enters: chdir
        reads: readFileSync readFile createReadStream
        writes: writeFileSync writeFile createWriteStream truncateSync truncate
        appends: appendFileSync appendFile
        touches: mkdirSync mkdir chmodSync chmod utimesSync
        touches-second: symlinkSync symlink linkSync
        deletes: unlinkSync unlink
        purges: rmSync rm rmdirSync
        copies: copyFileSync copyFile cpSync cp
        moves: renameSync rename
        runs: execSync execFileSync spawnSync execFile spawn child_process.exec",
    ..PLAIN
};

pub(in crate::shell) static PERL: Language = Language {
    name: "Perl",
    sigils: "$@%",
    interpolates: "\"`",
    interpolation: "@{",
    has_line_loops: true,
    harmless_modules: "strict warnings feature utf8 constant v5 Config Cwd Data Data::Dumper Digest Digest::MD5 \
        Digest::SHA Encode JSON JSON::PP List List::Util MIME MIME::Base64 Scalar Scalar::Util Text Text::Wrap Time \
        Time::Piece",
    mixed_modules: "File File::Basename File::Copy File::Find File::Path File::Spec POSIX",
    harmless: "and cmp do else elsif eq for foreach ge gt if last le local lt my ne next no not or our redo return sub \
        unless until while x xor abs binmode chomp chop chr close closedir defined delete die each eof exists exit \
        glob gmtime grep hex index int join keys lc lcfirst length localtime lstat map oct opendir ord pack pop pos \
        print printf push quotemeta rand read readdir readline ref reverse rindex say scalar seek shift sleep sort \
        splice split sprintf sqrt stat substr tell time uc ucfirst undef unpack unshift values wantarray warn \
        Basename Copy Dumper Find Path Spec Util basename canonical ceil cwd decode decode_base64 decode_json dirname \
        encode encode_base64 encode_json find first floor getcwd max md5_hex min name new pretty sha1_hex sha256_hex \
        strftime sum sum0 uniq",
    forbidden: "eval syscall",
    actions: "
        opens: open
        enters: chdir
        writes: truncate
        touches: mkdir rmdir make_path mkpath
        touches-second: chmod symlink link
        deletes: unlink
        purges: rmtree remove_tree
        copies: copy cp
        moves: rename move mv
        runs: system exec",
    ..PLAIN
};

pub(in crate::shell) static RUBY: Language = Language {
    name: "Ruby",
    sigils: "$@:",
    interpolates: "\"`",
    interpolation: "#{",
    has_line_loops: true,
    harmless_modules: "Array Base64 Date Digest ENV Float Hash Integer JSON Math Psych SecureRandom Set String Time URI \
        YAML base64 date digest json pp securerandom set time uri yaml",
    mixed_modules: "CSV Dir File FileUtils IO csv fileutils",
    harmless: "and begin break case def do else elsif end ensure false for if in it next nil not or rescue return self \
        then true unless until when while abort exit format gets p pp print printf puts raise sprintf warn \
        abs all any bytes bytesize capitalize center chars chomp class close compact count dig downcase drop each \
        each_char each_cons each_key each_line each_pair each_slice each_value each_with_index each_with_object \
        empty end_with even fetch filter filter_map find first flat_map flatten grep grep_v group_by gsub headers \
        include index inject inspect join key keys last length lines ljust lstrip map match max max_by merge min \
        min_by new none odd partition push reduce reject reverse rjust round rstrip scan select shift size slice \
        sort sort_by split squeeze start_with strftime strip sub sum take tally times to_a to_f to_h to_i to_json \
        to_s to_sym to_yaml tr transform_values uniq upcase values with_index zip \
        basename children directory dirname entries executable exist expand_path extname file glob mode mtime parse \
        pwd write delete hexdigest readable realpath stat symlink",
    forbidden: "eval send instance_eval syscall Pathname",
    actions: "
        opens: File.open File.new CSV.open open
        enters: chdir cd
        reads: read readlines foreach binread
        writes: File.write IO.write File.binwrite File.truncate
        touches: mkdir mkdir_p touch rmdir
        touches-second: chmod ln_s File.symlink File.link
        deletes: File.delete Dir.delete File.unlink FileUtils.rm FileUtils.rm_f
        purges: rm_r rm_rf remove_dir remove_entry
        copies: cp cp_r copy
        moves: mv move File.rename
        runs: system exec",
    ..PLAIN
};
