# The BASH_ENV of heddle local's clients. It acts only in Spark's bin/spark-class, which builds a Java command in the array CMD
# and ends by executing it. It must work in bash 3.2, which macOS has.

# Spark reads the deprecated spark.yarn.jar only if there is no spark.yarn.jars, so our default would hide it.
heddle_user_names_jar() {
  local word previous='' files=("${SPARK_CONF_DIR-}/spark-defaults.conf")
  for word in "${CMD[@]}" "${JAVA_TOOL_OPTIONS-}" "${JDK_JAVA_OPTIONS-}"; do
    if [[ $word == *spark.yarn.jar=* ]]; then
      return 0
    elif [[ -f $word && ($previous == --*properties-file || $word == *.py) ]]; then
      files+=("$word")
    fi
    previous=$word
  done
  grep -Eqs -- 'spark\.yarn\.jar([^s]|$)' "${files[@]}"
}

# Spark parses a path as a URI, and puts it in a launch script, without escaping it.
heddle_is_plain_path() {
  [[ $1 == /[!/]* && $1 != *[![:alnum:]/._@+=~-]* ]]
}

# The property goes before the user's options, since the JVM takes the later of two.
# Options in JAVA_TOOL_OPTIONS and JDK_JAVA_OPTIONS would come before ours, so there the user's property must be looked for.
heddle_add_property() {
  local i
  [[ "${JAVA_TOOL_OPTIONS-} ${JDK_JAVA_OPTIONS-}" == *"-D$1="* ]] && return 0
  for i in "${!CMD[@]}"; do
    if [[ ${CMD[i]} == -cp ]]; then
      CMD=("${CMD[@]:0:i}" "-D$1=$2" "${CMD[@]:i}")
      return
    fi
  done
}

# Spark ignores spark.yarn.jars if there is a spark.yarn.archive.
heddle_use_installed_jars() {
  local jars=${SPARK_HOME%/}/jars jar i for_driver='' for_containers=''
  heddle_is_plain_path "$jars" && [[ -d $jars ]] || return 0
  [[ -z $(find "$jars/" -type l) ]] || return 0 # a link would lead nowhere in an image
  heddle_user_names_jar && return 0

  # A JVM looks for each class in one jar after another, and Spark has hundreds. Java leaves the order of jars/* open, so those
  # that a start loads most from go just before it. spark-catalyst is left out, because one of its classes is in another jar too.
  for jar in "$jars"/{slf4j-api,scala-{library,reflect},spark-core,hadoop-client,log4j,jackson}[-_]*.jar \
    "$jars"/{spark-{config,common,network,sql,yarn},netty-{common,buffer,transport}}[-_]*.jar; do
    if [[ -f $jar ]] && heddle_is_plain_path "$jar"; then
      for_driver+=:$jar
      for_containers+=local:$jar,
    fi
  done
  local all=":$jars/*"
  for i in "${!CMD[@]}"; do
    if [[ ${CMD[i]} == -cp && ${CMD[i + 1]} == *"$all"* ]]; then
      local class_path=${CMD[i + 1]}
      CMD[i+1]=${class_path%%"$all"*}$for_driver$all${class_path#*"$all"}
      break
    fi
  done
  heddle_add_property spark.yarn.jars "${for_containers}local:$jars/./*"
}

# Each Python worker compiles what it imports from pyspark.zip. Where pip has installed Spark, SPARK_HOME is that same package
# with its bytecode. Workers reach it by a link, so that they do not see the packages beside it. In an image they find only the zip.
heddle_use_installed_pyspark() {
  local links=$HEDDLE_LOCAL_DIR/work/pyspark
  [[ -f $SPARK_HOME/daemon.py && -z ${PYTHONPATH-}${PYSPARK_ARCHIVES_PATH-} ]] || return 0
  heddle_is_plain_path "$SPARK_HOME" && heddle_is_plain_path "$links" || return 0
  local dir=$links/${SPARK_HOME//\//%} # one for each installation
  { mkdir -p "$dir" && ln -sn "$SPARK_HOME" "$dir/pyspark"; } 2>/dev/null || true # an earlier job may have made the link
  heddle_add_property spark.executorEnv.PYTHONPATH "$dir"
}

# Before bash 5, $0 names the script only once that runs.
trap 'if [[ ${0##*/} != spark-class ]]; then
  trap - DEBUG
  unset -f heddle_{user_names_jar,is_plain_path,add_property,use_installed_jars,use_installed_pyspark}
elif [[ $BASH_COMMAND == exec*CMD* && " ${CMD[*]} " == *" org.apache.spark.deploy.SparkSubmit "* ]]; then
  heddle_use_installed_jars
  heddle_use_installed_pyspark
fi' DEBUG
